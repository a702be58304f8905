package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestPublishingReturnsAnEventThatCanBeReadAtOnce(t *testing.T) {
	t.Parallel()
	// This is the content type that a plain `curl -d` sends.
	api := harness.Start(t).API().WithHeader("Content-Type", "application/x-www-form-urlencoded")

	response := api.Post("/v1/events", `{"type":"invoice.paid","data":{"id":"in_1"}}`).Expect(http.StatusCreated)

	event := harness.Decode[harness.Event](response)
	assert.Equal(t, event, api.Event(event.ID))
	assert.NotEmpty(t, response.Header.Get("Request-Id"))
	assert.Regexp(t, `^evt_`, event.ID)
	assert.WithinDuration(t, time.Now(), event.CreatedAt, time.Minute)

	fields := harness.Decode[harness.Object](response)
	assert.Regexp(t, `Z$`, fields["created_at"])
	assert.Equal(t, harness.Object{
		"id": event.ID, "object": "event", "type": "invoice.paid", "version": "1",
		"created_at": fields["created_at"], "livemode": false, "org": "acme", "sequence": 1.0,
		"request_id": fields["request_id"], "resource_url": nil,
		"data": harness.Object{"object": harness.Object{"id": "in_1"}},
	}, fields)
}

func TestPublishingKeepsTheOptionalFields(t *testing.T) {
	t.Parallel()
	api := harness.Start(t).API()

	response := api.Post("/v1/events", harness.Object{
		"type": "invoice.paid", "data": harness.Object{},
		"version": "2027-01", "request_id": "req_mine", "resource_url": "https://shop.test/invoices/1?a&b",
	})

	event := api.Event(harness.Decode[harness.Event](response.Expect(http.StatusCreated)).ID)
	assert.Equal(t, "2027-01", event.Version)
	assert.Equal(t, "req_mine", event.RequestID)
	assert.Equal(t, "https://shop.test/invoices/1?a&b", event.ResourceURL)
}

func TestABadEventIsRefusedAndTheFieldIsNamed(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)

	for name, tc := range map[string]struct {
		body   string
		status int
		param  string
	}{
		"malformed":          {`{"type":`, 400, ""},
		"no type":            {`{"data":{}}`, 422, "type"},
		"space in the type":  {harness.EventBody("invoice paid", `{}`), 422, "type"},
		"empty word":         {harness.EventBody("invoice..paid", `{}`), 422, "type"},
		"long type":          {harness.EventBody(strings.Repeat("a", 256), `{}`), 422, "type"},
		"Hooklog's own type": {harness.EventBody("webhook_endpoint.disabled", `{}`), 422, "type"},
		"no data":            {`{"type":"a"}`, 422, "data"},
		"null data":          {harness.EventBody("a", `null`), 422, "data"},
		"array data":         {harness.EventBody("a", `[]`), 422, "data"},
		"unknown field":      {`{"type":"a","data":{},"colour":"red"}`, 422, "colour"},
	} {
		t.Run(name, func(t *testing.T) {
			api := shared.Subtest(t).API()

			assert.Equal(t, tc.param, api.Post("/v1/events", tc.body).ExpectProblem(tc.status).Param)
			assert.Empty(t, api.Events())
		})
	}
}

func TestABatchIsPublishedInOrderOrNotAtAll(t *testing.T) {
	t.Parallel()
	api := harness.Start(t).API()
	good, bad := harness.EventBody("invoice.paid", `{}`), harness.EventBody("not a type", `{}`)

	api.Post("/v1/events/batch", harness.BatchBody(good, bad, good)).ExpectProblem(http.StatusUnprocessableEntity)
	api.Post("/v1/events/batch", harness.BatchBody(slices.Repeat([]string{good}, 1001)...)).ExpectProblem(http.StatusUnprocessableEntity)
	require.Empty(t, api.Events())

	bodies := make([]string, 1000)
	for i := range bodies {
		bodies[i] = harness.EventBody("invoice.paid", fmt.Sprintf(`{"n":%d}`, i))
	}
	published := api.PublishBatch(bodies...)

	require.Len(t, published, len(bodies))
	for i, event := range published {
		require.Equal(t, bodies[i], harness.EventBody(event.Type, event.Payload()))
	}
	assert.Equal(t, harness.IDs(published), harness.IDs(api.Events()))
	requireGapless(t, published)
}

func TestABatchSpansOrgsOnlyIfItsKeyDoes(t *testing.T) {
	t.Parallel()
	root := harness.Start(t).API()
	batch := harness.BatchBody(`{"type":"a","data":{},"org":"acme"}`, `{"type":"a","data":{},"org":"globex"}`)

	root.WithKey(root.IssueKey("acme", "test", "publisher").Key).Post("/v1/events/batch", batch).ExpectProblem(http.StatusForbidden)
	root.WithKey(root.IssueKey("", "test", "publisher").Key).Post("/v1/events/batch", batch).Expect(http.StatusCreated)

	assert.Len(t, root.In("acme", "test").Events(), 1)
	assert.Len(t, root.In("globex", "test").Events(), 1)
}

func TestSequencesHaveNoGapsWithinEachOrgAndMode(t *testing.T) {
	t.Parallel()
	const rounds = 15
	cluster := harness.New(t)
	nodes := cluster.StartNodes(2)
	scopes := []struct{ org, mode string }{{"acme", "test"}, {"acme", "live"}, {"globex", "test"}}

	var writers sync.WaitGroup
	for _, scope := range scopes {
		for _, node := range nodes {
			api := node.API().In(scope.org, scope.mode)
			writers.Go(func() {
				for range rounds {
					_, err := api.TryPublish("invoice.paid", `{}`)
					assert.NoError(t, err)
				}
			})
		}
		db := cluster.SQL()
		emit := fmt.Sprintf(`SELECT hooklog.emit('%s', '%s', 'invoice.paid', '{}')`, scope.org, scope.mode)
		writers.Go(func() {
			for range rounds {
				assert.NoError(t, db.TryExec("BEGIN;"+emit+";ROLLBACK"))
				assert.NoError(t, db.TryExec(emit))
			}
		})
	}
	writers.Wait()

	for _, scope := range scopes {
		api, want := cluster.API().In(scope.org, scope.mode), rounds*(len(nodes)+1)
		harness.WaitFor(t, "the emitted events", func() bool { return len(api.Events()) >= want })
		assert.Len(t, api.Events(), want)
		requireGapless(t, api.Events())
	}
}

// requireGapless takes all events of one org and mode, oldest first.
func requireGapless(t *testing.T, events []harness.Event) {
	t.Helper()
	for i, event := range events {
		require.Equal(t, i+1, event.Sequence, "sequence of %s", event.ID)
	}
}
