package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

var emailedCommand = regexp.MustCompile(`(?m)^curl -X (\w+) (\S+) -H "Authorization: Bearer \$HOOKLOG_KEY" -d '(.*)'$`)

func TestACustomerWhoWasDownForAWeekendIsToldAndGetsEverythingBack(t *testing.T) {
	t.Parallel()
	const admin = "ops@acme.example"
	cluster := harness.New(t, harness.Env{
		"HOOKLOG_BREAKER_THRESHOLD": "5", "HOOKLOG_RETRY_MAX_INTERVAL": "200ms", "HOOKLOG_WARN_AFTER": "500ms", "HOOKLOG_DISABLE_AFTER": "2s",
	})
	mail := cluster.NewMailServer(harness.StartTLSMail)
	api := cluster.StartNode(mail.Env()).API()
	api.Do(http.MethodPut, "/v1/orgs/acme", harness.Object{"admin_emails": []string{admin}}).Expect(http.StatusOK)
	customer := api.WithKey(api.IssueKey("acme", "test", "admin").Key)
	receiver := cluster.NewReceiver()
	endpoint := customer.CreateEndpoint(receiver.URL)

	// Friday: all is well, and then the receiver goes down.
	api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)
	receiver.Script(harness.Body(http.StatusServiceUnavailable, "the database is on fire"))
	missed := api.PublishMany("invoice.paid", 100)
	warning := mail.Wait(admin, 1)[0]
	assert.Equal(t, "A test webhook endpoint of acme is failing", warning.Header.Get("Subject"))

	// Sunday: the endpoint is disabled, and events still come.
	assert.Equal(t, "sustained_failure", awaitDisabled(t, customer, endpoint).DisabledReason)
	assert.Less(t, len(receiver.Requests()), 40, "the breaker spared the receiver")
	missed = append(missed, api.PublishMany("invoice.paid", 200)...)
	deadLetters := customer.Deliveries("endpoint="+endpoint.ID, "status=failed")
	require.Len(t, deadLetters, 100)
	assert.Equal(t, "endpoint_disabled", deadLetters[0].FailureReason)
	email := mail.Wait(admin, 2)[1]
	assert.Equal(t, "A test webhook endpoint of acme was disabled", email.Header.Get("Subject"))
	for _, fact := range []string{endpoint.ID, receiver.URL, "HTTP 503", "> the database is on fire"} {
		assert.Contains(t, email.Body, fact)
	}

	// Monday: they mend it, and do what the email says.
	mended := &crowd{delay: 5 * time.Millisecond}
	receiver.Script(mended.reply)
	before := len(receiver.Requests())
	var answer *harness.Response
	for _, command := range emailedCommand.FindAllStringSubmatch(email.Body, -1) {
		path, ours := strings.CutPrefix(command[2], cluster.Node().URL())
		require.True(t, ours, command[0])
		answer = customer.Do(command[1], path, command[3])
		require.Less(t, answer.Status, 300, "%s", answer)
	}
	replay := harness.Decode[rangeReplay](answer.Expect(http.StatusAccepted))

	assert.Equal(t, replayCounts{Total: 300, Succeeded: 300}, replay.await(t, customer))
	sameEvents(t, missed, receiver.EventIDs()[before+1:]) // after the test event
	assert.NoError(t, receiver.Requests()[before+1].Verify(endpoint.Secret))
	assert.LessOrEqual(t, slices.Max(mended.seen()), endpoint.MaxConcurrency)
	assert.Empty(t, customer.Deliveries("status=failed"))
	assert.Equal(t, endpointCondition{Status: "enabled", Circuit: "closed"}, conditionOf(customer, endpoint))
	var told []string
	for _, event := range customer.Events("types=webhook_endpoint.*,webhook_delivery.*,webhook_replay.*") {
		told = append(told, event.Type)
	}
	assert.Equal(t, []string{
		"webhook_endpoint.circuit_opened", "webhook_endpoint.disabled", "webhook_endpoint.enabled", "webhook_replay.completed",
	}, told)
	awaitNoNotices(t, cluster)
	assert.Len(t, mail.Inbox(admin), 2, "one warning and one disabling for the incident")
}
