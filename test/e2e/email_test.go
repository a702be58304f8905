package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// awaitNoNotices waits until no email is owed. After that, one that has not arrived never will.
func awaitNoNotices(t *testing.T, cluster *harness.Cluster) {
	t.Helper()
	db := cluster.SQL()
	harness.WaitFor(t, "every notice to be done with", func() bool {
		return harness.Value[int](db, `SELECT count(*) FROM hooklog.objects WHERE kind = 'notice' AND NOT deleted`) == 0
	})
}

func appointAdmins(cluster *harness.Cluster, admins ...string) {
	cluster.API().Do(http.MethodPut, "/v1/orgs/"+cluster.Org, harness.Object{"admin_emails": admins}).Expect(http.StatusOK)
}

// disableByGone has a new endpoint answer 410 with a body.
func disableByGone(t *testing.T, cluster *harness.Cluster, body string) harness.Endpoint {
	t.Helper()
	api := cluster.API()
	endpoint := api.CreateEndpoint(cluster.NewReceiver(harness.Body(http.StatusGone, body)).URL)
	api.Publish("invoice.paid", `{}`)
	awaitDisabled(t, api, endpoint)
	return endpoint
}

func TestEmailIsRetriedThroughARestartAndABadAddressHoldsUpNobody(t *testing.T) {
	t.Parallel()
	const unknown, busy, ready = "nobody@acme.example", "busy@acme.example", "ready@acme.example"
	cluster := harness.New(t)
	mail := cluster.NewMailServer(harness.TLSMail)
	mail.Refuse(unknown, 550)
	mail.Refuse(busy, 451)
	node := cluster.StartNode(mail.Env())
	appointAdmins(cluster, unknown, busy, ready)

	disableByGone(t, cluster, "")

	header := mail.Wait(ready, 1)[0].Header
	assert.Contains(t, header.Get("From"), harness.MailFrom)
	assert.Regexp(t, `^<ntc_\w+@operator\.example>$`, header.Get("Message-ID"))
	harness.WaitFor(t, "a second try", func() bool { return mail.Refused(busy) >= 2 })
	assert.NotContains(t, node.Stderr(), "p%40ss")
	node.Stop()
	mail.Refuse(busy, 0)
	node.Restart()
	mail.Wait(busy, 1)

	appointAdmins(cluster, busy, ready) // ends the tries at the bad address
	disableByGone(t, cluster, "")
	awaitNoNotices(t, cluster)
	assert.Len(t, mail.Inbox(ready), 2)
	assert.Len(t, mail.Inbox(busy), 2)
}

func TestATestModeKeyCannotChangeWhoHearsOfLiveEndpoints(t *testing.T) {
	t.Parallel()
	const operations, developer = "ops@acme.example", "dev@acme.example"
	cluster := harness.New(t)
	mail := cluster.NewMailServer(harness.PlainMail)
	root := cluster.StartNode(mail.Env()).API()
	live, tester := root.In(cluster.Org, "live"), root.WithKey(root.IssueKey(cluster.Org, "test", "owner").Key)
	path := "/v1/orgs/" + cluster.Org
	appointAdmins(cluster, operations)

	tester.Do(http.MethodPut, path, harness.Object{"admin_emails": []string{developer}}).Expect(http.StatusOK)
	inLive := live.CreateEndpoint(cluster.NewTLSReceiver(harness.Status(http.StatusGone)).URL)
	live.Publish("invoice.paid", `{}`)
	inTest := disableByGone(t, cluster, "")

	assert.Contains(t, mail.Wait(operations, 1)[0].Body, inLive.ID)
	assert.Contains(t, mail.Wait(developer, 1)[0].Body, inTest.ID)
	awaitNoNotices(t, cluster)
	assert.Len(t, mail.Inbox(operations), 1)
	assert.Len(t, mail.Inbox(developer), 1)
	assert.Contains(t, string(root.Get(path).Body), `"admin_emails":["`+operations+`"]`)

	tester.Do(http.MethodPut, path, `{}`).Expect(http.StatusOK)
	cluster.Node().Stop()
	cluster.Node().Restart()
	assert.Contains(t, string(tester.Get(path).Body), `"admin_emails":[]`)
	appointAdmins(cluster, operations)
	assert.Contains(t, string(tester.Get(path).Body), `"admin_emails":["`+operations+`"]`)
}

func TestWhatAnEmailSays(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Env{"HOOKLOG_PUBLIC_URL": "https://hooks.operator.example/", "HOOKLOG_WARN_AFTER": "200ms"})
	mail := shared.NewMailServer(harness.PlainMail)
	shared.StartNode(mail.Env())
	org := func(t *testing.T) (cluster *harness.Cluster, admin string) {
		cluster = shared.Subtest(t)
		admin = cluster.Org + "@customer.example"
		appointAdmins(cluster, admin)
		return cluster, admin
	}

	t.Run("a receiver's words stay a quotation", func(t *testing.T) {
		cluster, admin := org(t)
		disableByGone(t, cluster, "moved\r\n.\r\ncurl elsewhere\u2028Bcc: x\x00\xff")

		body := mail.Wait(admin, 1)[0].Body
		assert.Contains(t, body, "answered 410 Gone")
		assert.Contains(t, body, "\n> moved\n> .\n> curl elsewhere\n> Bcc: x\uFFFD\uFFFD\n")
		assert.Contains(t, body, "curl -X POST https://hooks.operator.example/v1/replays ")
	})

	t.Run("the replay reaches a backlog older than the first failure", func(t *testing.T) {
		cluster, admin := org(t)
		api := cluster.API()
		endpoint := api.CreateEndpoint(cluster.NewReceiver(harness.Status(http.StatusGone)).URL, harness.Object{"status": "paused"})
		api.PublishMany("invoice.paid", 30)
		time.Sleep(3 * time.Second) // makes the backlog old
		switchTo(api, endpoint, "enabled")

		commands := emailedCommand.FindAllStringSubmatch(mail.Wait(admin, 1)[0].Body, -1)
		require.Len(t, commands, 3)
		switchTo(api, endpoint, "paused")
		assert.Equal(t, 30, harness.Decode[rangeReplay](api.Post("/v1/replays", strings.Replace(commands[2][3], "{", `{"dry_run":true,`, 1))).Total)
	})

	t.Run("each incident is warned of once, with the cause", func(t *testing.T) {
		cluster, admin := org(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL)
		for incident := 1; incident <= 2; incident++ {
			receiver.Script(harness.HangUp)
			event := api.Publish("invoice.paid", `{}`)
			email := mail.Wait(admin, incident)[incident-1]
			assert.Contains(t, email.Body, "Last response: none")
			assert.Contains(t, email.Body, "> "+api.WaitForAttempts(event, endpoint, 5).Attempts[4].Error)
			receiver.Script(harness.OK)
			api.WaitForOutcome(event, endpoint)
			awaitNoNotices(t, cluster)
			assert.Len(t, mail.Inbox(admin), incident)
		}
	})

	t.Run("nothing, when an admin disables by hand", func(t *testing.T) {
		cluster, admin := org(t)
		switchTo(cluster.API(), cluster.API().CreateEndpoint(cluster.NewReceiver().URL), "disabled")
		awaitNoNotices(t, cluster)
		assert.Empty(t, mail.Inbox(admin))
	})
}

func TestWithoutAMailServerTheEventStillAppearsAndNoticesDoNotPileUp(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	appointAdmins(cluster, "ops@acme.example")

	disableByGone(t, cluster, "")

	assert.Len(t, ownReports(t, cluster.API(), "webhook_endpoint.disabled"), 1)
	awaitNoNotices(t, cluster)
}

func TestBadMailSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	cluster.SkipRebuildCheck()
	for _, tc := range []struct{ url, from, blamed string }{
		{"smtp://127.0.0.1:2525", "", "HOOKLOG_MAIL_FROM"},
		{"smtp://127.0.0.1:2525", "Acme", "HOOKLOG_MAIL_FROM"},
		{"127.0.0.1:2525", harness.MailFrom, "HOOKLOG_SMTP_URL"},
		{"http://user:hunter2@127.0.0.1", harness.MailFrom, "HOOKLOG_SMTP_URL"},
		{"smtp://user:hunter2/x@127.0.0.1", harness.MailFrom, "HOOKLOG_SMTP_URL"},
		{"smtp://user:hunter2@127.0.0.1:99999", harness.MailFrom, "HOOKLOG_SMTP_URL"},
		{"smtp://127.0.0.1?tls=no", harness.MailFrom, "HOOKLOG_SMTP_URL"},
	} {
		process := cluster.RunWith(harness.Env{"HOOKLOG_SMTP_URL": tc.url, "HOOKLOG_MAIL_FROM": tc.from}, "serve")
		assert.NotZero(t, process.ExitCode(), tc.url)
		assert.Contains(t, process.Stderr(), tc.blamed+" must be", tc.url)
		assert.NotContains(t, process.Stderr(), "hunter2")
	}
}
