package browser

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestACustomerAddsAnEndpointWatchesItFailReadsWhyMendsItAndReplays(t *testing.T) {
	cluster := harness.Start(t)
	api, broken, mended := cluster.API(), cluster.NewReceiver(harness.OK, harness.Body(http.StatusNotFound, "no route for /hooks")), cluster.NewReceiver()
	api.Do(http.MethodPut, "/v1/event_types/invoice.paid", harness.Object{"example": harness.Object{"id": "in_example"}}).Expect(http.StatusOK)
	b := enterPortal(t, api, "admin")
	assert.Equal(t, "Test mode", b.text(".mode"))

	b.follow("Add an endpoint")
	b.fill("url", "ftp://example.com")
	b.press("invoice.paid")
	assert.Equal(t, http.StatusUnprocessableEntity, b.follow("Add endpoint"))
	assert.Contains(t, b.text("#problem"), "url")
	b.fill("url", " "+broken.URL+" ")
	b.follow("Add endpoint")
	endpoint, secret := api.Endpoints()[0], b.text("#secret code")
	assert.Equal(t, []string{"invoice.paid"}, endpoint.EnabledEvents, "the choice outlives the refusal")
	b.navigate(chromedp.Reload())
	assert.NotContains(t, b.text("body"), secret)
	assert.Len(t, api.Endpoints(), 1)

	b.press("Send test event")
	run(b, chromedp.SetValue(chromedp.CSS("#type"), "invoice.paid"))
	b.follow("Send")
	assert.Contains(t, b.text("#test-result"), "200 OK")
	assert.NoError(t, broken.Wait(1)[0].Verify(secret))
	assert.Contains(t, string(broken.Wait(1)[0].Body), "in_example")

	first, second := api.Publish("invoice.paid", `{"id":"in_1"}`), api.Publish("invoice.paid", `{"id":"in_2"}`)
	api.WaitUntilSettled()
	b.follow("Overview")
	assert.Regexp(t, `Failed attempts\s+2\s(?s:.*)Dead letters\s+2\s`, b.text(".stats"))
	assert.Contains(t, b.text(".notice"), "404 Not Found")
	b.follow("See why")
	assert.Contains(t, b.text("#reason"), "4xx")
	assert.Regexp(t, `404 Not Found\s+[\d.]+ m?s\s+.* UTC\s+no route for /hooks`, b.text("#attempts"))

	b.follow(broken.URL)
	b.follow("Edit")
	b.fill("url", mended.URL)
	b.follow("Save changes")
	b.follow("Replay them")
	b.waitFor("#count", "This would send 2 deliveries")
	assert.Empty(t, mended.Requests())
	b.follow("Start replay")
	b.waitFor("h1", "Completed")
	assert.Contains(t, b.text("#progress"), "2 of 2")
	assert.ElementsMatch(t, []string{first.ID, second.ID}, mended.EventIDs())

	b.follow("Audit trail")
	assert.Regexp(t, `Webhook endpoint updated\s+\S+\s+user_42\s+fields: url\n`, b.text("table"))
}

func TestTheEndpointsPageSetsEveryControl(t *testing.T) {
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver(harness.Header(http.StatusServiceUnavailable, "Retry-After", "3600"), harness.OK)
	tokens := cluster.NewReceiver(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"granted","token_type":"Bearer"}`)
	})
	endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"enabled_events": []string{"order.*"}})
	api.Publish("invoice.paid", `{"amount":5}`)
	api.Publish("invoice.paid", `{"amount":5000}`)
	b := enterPortal(t, api, "admin")
	b.search(endpoint.ID)

	b.follow("Edit")
	b.fill("other_events", "order.*, invoice.paid")
	for _, section := range []string{"Filter", "Pace and retries", "Payload and signing", "Authentication"} {
		b.press(section)
	}
	b.fill("rate_limit", "50")
	b.fill("max_concurrency", "3")
	b.fill("headers", "X-Team: a:b")
	for _, choice := range []string{"Send in order", "Thin", "HMAC-SHA256 and Ed25519", "Use OAuth2"} {
		b.press(choice)
	}
	b.fill("auth.oauth2.token_url", tokens.URL)
	b.fill("auth.oauth2.client_id", "hooks")
	b.fill("auth.oauth2.client_secret", "hush-hush")
	b.follow("Try it on recent events")
	assert.Contains(t, b.text("#problem"), "Filter is empty")
	b.fill("filter", "data.object.amount >")
	assert.Equal(t, http.StatusUnprocessableEntity, b.follow("Try it on recent events"))
	b.fill("filter", "data.object.amount > 1000")
	b.follow("Try it on recent events")
	assert.Equal(t, "Sent\nLeft out", b.text("#trial .badge"))
	b.follow("Save changes")

	b.follow("Edit") // saving again keeps what the form cannot show
	b.fill("description", "Orders")
	b.follow("Save changes")
	saved := harness.Decode[harness.Object](api.Get("/v1/webhook_endpoints/" + endpoint.ID))
	assert.Subset(t, saved, harness.Object{
		"rate_limit": 50.0, "max_concurrency": 3.0, "ordered": true, "payload_format": "thin", "signing": "ed25519",
		"filter": "data.object.amount > 1000", "description": "Orders", "enabled_events": []any{"order.*", "invoice.paid"},
	})
	assert.Contains(t, b.text(".facts"), saved["public_key"])

	stuck, waiting := api.Publish("invoice.paid", `{"amount":2000}`), api.Publish("invoice.paid", `{"amount":3000}`)
	api.WaitForAttempts(stuck, endpoint, 1)
	b.navigate(chromedp.Reload())
	assert.Contains(t, b.text("#holding"), stuck.ID)
	b.search(api.WaitForAttempts(waiting, endpoint, 0).ID)
	assert.Contains(t, b.text("#holding"), stuck.ID)
	assert.NotContains(t, b.text("main"), "is due")
	b.follow("Skip it")
	assert.Contains(t, b.text("#dead-letters"), "Skipped")
	request := receiver.WaitForEvent(waiting.ID)
	assert.Equal(t, "a:b", request.Header.Get("X-Team"))
	assert.Equal(t, "Bearer granted", request.Header.Get("Authorization"))

	b.press("Roll secret")
	b.follow("Roll it")
	rolled := b.text("#secret code")
	b.follow("Pause")
	assert.Equal(t, "paused", api.Endpoints()[0].Status)
	b.press("Disable")
	b.follow("Disable it")
	missed := api.Publish("invoice.paid", `{"amount":4000}`)
	b.follow("Overview")
	b.follow("Enable and replay")
	b.waitFor("#count", "This would send up to") // the count leaves the filter aside
	b.follow("Start replay")
	b.waitFor("h1", "Completed") // the page reloads itself then
	assert.NoError(t, receiver.WaitForEvent(missed.ID).Verify(rolled))

	b.search(endpoint.ID)
	b.press("Delete")
	b.follow("Delete it")
	assert.Empty(t, api.Endpoints())
}

func TestAReplaysFormDoesNotWaitForASlowCountAndTheReplayCanBeCanceled(t *testing.T) {
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)
	api.PublishMany("invoice.paid", 3)
	api.WaitUntilSettled()
	b, db := enterPortal(t, api, "admin"), cluster.SQL()
	b.follow("Replays")
	b.follow("Start a replay")
	b.press("Everything")
	b.fill("rate_limit", "0.001")

	db.Exec(`BEGIN; LOCK hooklog.dead_letters`) // which a count reads
	require.Equal(t, http.StatusOK, b.follow("Count deliveries"))
	assert.Regexp(t, `Counting(?s:.*)Start replay`, b.text("#count"))
	db.Exec(`COMMIT`)
	b.waitFor("#count", "This would send 3 deliveries")

	b.follow("Start replay")
	b.waitFor("#progress", "1 of 3")
	b.follow("Cancel replay")
	assert.Contains(t, b.text("h1"), "Canceled")
	assert.Len(t, receiver.Requests(), 4)
}

func TestTheOperatorTailsFindsResendsCopiesAndErases(t *testing.T) {
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver()
	endpoint := api.CreateEndpoint(receiver.URL + "/it's[1]")
	b := newBrowser(t)
	b.signIn(cluster.Node().URL() + "/dashboard/all/test/events?types=invoice.*")

	b.press("Live tail")
	b.waitFor("#tail-state", "as they come")
	api.In("other", "live").Publish("invoice.live", `{}`)
	api.In("other", "test").Publish("order.placed", `{}`)
	event := api.Publish("invoice.paid", `{"id":"in_77","note":"it's $(touch x) \\n 100%s é"}`)
	b.waitFor("#events", event.ID)
	assert.Equal(t, "invoice.paid", b.text("#events .lead"))

	b.navigate(chromedp.Click(chromedp.CSS(".modes .live")))
	b.search(` "in_77", `)
	assert.Equal(t, "Test mode", b.text(".modes [aria-current]"))
	assert.Contains(t, b.text("#events"), event.ID)

	b.search(api.WaitForOutcome(event, endpoint).ID)
	b.follow("Resend")
	b.waitFor("#attempts", "Attempt 2")
	b.waitFor("h1", "Succeeded")
	b.press("Copy as curl")
	const brought = "a secret from elsewhere"
	for secret, standard := range map[string]string{endpoint.Secret: endpoint.Secret, brought: base64.StdEncoding.EncodeToString([]byte(brought))} {
		before, paste := len(receiver.Requests()), exec.CommandContext(t.Context(), "sh", "-c", b.text("#curl pre"))
		paste.Dir, paste.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "WEBHOOK_SECRET=" + secret}
		output, err := paste.CombinedOutput()
		require.NoError(t, err, "%s", output)
		copied := receiver.Wait(before + 1)[before]
		assert.Equal(t, event.JSON, string(copied.Body))
		assert.NoError(t, copied.VerifyStripe(secret))
		assert.NoError(t, copied.VerifyStandard(standard))
	}

	b.search(event.ID)
	b.press("Erase payload")
	b.follow("Erase it")
	assert.NotContains(t, b.text("main"), "in_77")
	assert.Equal(t, "{}", api.Event(event.ID).Payload())

	b.follow("Keys")
	b.press("Issue a key")
	b.press("Member")
	b.follow("Issue it")
	member := api.WithKey(strings.TrimSpace(b.text("#issued code")))
	assert.Len(t, member.Events(), 1)
	b.press("Revoke")
	b.follow("Revoke it")
	member.Get("/v1/events").ExpectProblem(http.StatusUnauthorized)

	b.follow("Org settings")
	for _, attempt := range []struct {
		typed        string
		page, lookUp int
	}{{"other", http.StatusUnprocessableEntity, http.StatusOK}, {"acme", http.StatusOK, http.StatusNotFound}} {
		b.press("Delete org")
		b.fill("id", attempt.typed)
		assert.Equal(t, attempt.page, b.follow("Delete it"))
		api.Get("/v1/orgs/acme").Expect(attempt.lookUp)
	}

	page := b.location()
	b.follow("Sign out")
	assert.Equal(t, http.StatusUnauthorized, b.open(page))
}
