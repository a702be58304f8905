package e2e

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

const emitWithKey = `SELECT hooklog.emit('acme', 'test', 'invoice.paid', $1::text, idempotency_key => $2)`

func TestARepeatedIdempotencyKeyGivesTheFirstAnswer(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)
	event, otherEvent := harness.EventBody("invoice.paid", `{"n":1}`), harness.EventBody("invoice.paid", `{"n":2}`)
	url := shared.NewReceiver().URL

	for name, tc := range map[string]struct {
		path, list      string
		body, otherBody any
	}{
		"event":    {"/v1/events", "/v1/events", event, otherEvent},
		"batch":    {"/v1/events/batch", "/v1/events", harness.BatchBody(event), harness.BatchBody(otherEvent)},
		"endpoint": {"/v1/webhook_endpoints", "/v1/webhook_endpoints", harness.Object{"url": url}, harness.Object{"url": url + "/2"}},
	} {
		t.Run(name, func(t *testing.T) {
			api := shared.Subtest(t).API()
			keyed := api.WithHeader("Idempotency-Key", "order-1")

			first := keyed.Post(tc.path, tc.body).Expect(http.StatusCreated)
			repeat := keyed.Post(tc.path, tc.body).Expect(http.StatusCreated)
			reuse := keyed.Post(tc.path, tc.otherBody).ExpectProblem(http.StatusConflict)

			assert.Empty(t, first.Header.Get("Idempotent-Replayed"))
			assert.Equal(t, "true", repeat.Header.Get("Idempotent-Replayed"))
			assert.Equal(t, string(first.Body), string(repeat.Body))
			assert.Equal(t, "idempotency_key_reused", reuse.Code)
			assert.Len(t, harness.List[harness.Object](api, tc.list), 1)
		})
	}
}

func TestAnIdempotencyKeyBelongsToOneOrgAndMode(t *testing.T) {
	t.Parallel()
	keyed := harness.Start(t).API().WithHeader("Idempotency-Key", "order-1")

	keyed.In("acme", "test").Publish("invoice.paid", `{}`)
	keyed.In("acme", "live").Publish("invoice.paid", `{}`)
	keyed.In("globex", "test").Publish("invoice.paid", `{}`)

	assert.Len(t, keyed.In("", "").Events(), 3)
}

func TestParallelPostsWithOneKeyMakeOneEvent(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	nodes := cluster.StartNodes(2)

	answers := make([]harness.Event, 50)
	var posts sync.WaitGroup
	for i := range answers {
		api := nodes[i%len(nodes)].API().WithHeader("Idempotency-Key", "order-1")
		posts.Go(func() {
			var err error
			answers[i], err = api.TryPublish("invoice.paid", `{}`)
			assert.NoError(t, err)
		})
	}
	posts.Wait()

	events := cluster.API().Events()
	require.Len(t, events, 1)
	for _, answer := range answers {
		assert.Equal(t, events[0].ID, answer.ID)
	}
}

func TestEachEventOfABatchMayCarryItsOwnKey(t *testing.T) {
	t.Parallel()
	api := harness.Start(t).API()
	const (
		known = `{"type":"invoice.paid","data":{},"idempotency_key":"order-1"}`
		fresh = `{"type":"invoice.paid","data":{},"idempotency_key":"order-2"}`
		clash = `{"type":"invoice.paid","data":{"other":1},"idempotency_key":"order-1"}`
	)
	first := api.WithHeader("Idempotency-Key", "order-1").Publish("invoice.paid", `{}`)

	api.Post("/v1/events/batch", harness.BatchBody(fresh, clash)).ExpectProblem(http.StatusConflict)
	require.Len(t, api.Events(), 1, "a refused batch publishes nothing")

	answers := harness.IDs(api.PublishBatch(known, fresh, fresh))
	events := api.Events()
	require.Len(t, events, 2)
	assert.Equal(t, []string{first.ID, events[1].ID, events[1].ID}, answers)
	requireGapless(t, events)
}

func TestRESTAndSQLShareIdempotencyKeys(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()

	published := api.WithHeader("Idempotency-Key", "rest-first").Publish("invoice.paid", `{"n":1}`)
	duplicate := harness.Value[string](db, emitWithKey, `{"n":1}`, "rest-first")
	assert.Equal(t, published, api.WaitForEvent(duplicate))

	emitted := api.WaitForEvent(harness.Value[string](db, emitWithKey, `{"n":2}`, "sql-first"))
	assert.Equal(t, emitted, api.WithHeader("Idempotency-Key", "sql-first").Publish("invoice.paid", `{"n":2}`))

	assert.Equal(t, []harness.Event{published, emitted}, api.Events())
}

func TestADuplicateEmitNeverWaitsAndItsIDResolvesToTheWinner(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)
	slow, quick := cluster.SQL(), cluster.SQL()

	slow.Exec("BEGIN")
	loser := harness.Value[string](slow, emitWithKey, `{"by":"slow"}`, "order-1")
	winner := api.WaitForEvent(harness.Value[string](quick, emitWithKey, `{"by":"quick"}`, "order-1"))
	slow.Exec("COMMIT")

	assert.Equal(t, `{"by":"quick"}`, winner.Payload())
	assert.Equal(t, winner, api.WaitForEvent(loser))
	next := api.Publish("invoice.paid", `{}`)
	assert.Equal(t, 2, next.Sequence)
	api.WaitUntilSettled()
	assert.ElementsMatch(t, []string{winner.ID, next.ID}, receiver.EventIDs())
}
