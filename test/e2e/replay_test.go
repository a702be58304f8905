package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestReplayingARange(t *testing.T) {
	t.Parallel()
	run := inOrgsOf(t, startApart(t, harness.Env{"HOOKLOG_RETRY_INITIAL": "1h"}))

	run("each option picks its events, and the counts are what arrives", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		earlier := api.PublishMany("invoice.paid", 1)
		receiver := cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"enabled_events": []string{"invoice.*"}})
		api.PublishMany("user.created", 2)
		acknowledged := api.PublishMany("invoice.created", 4)
		api.WaitUntilSettled()
		receiver.Script(harness.Status(400))
		failed := api.PublishMany("invoice.paid", 8)
		api.WaitUntilSettled()
		missed := publishWhileDisabled(api, endpoint, 16)

		// The receiver goes on refusing, so that each replay finds things as the last did.
		for _, tc := range []struct {
			options harness.Object
			want    []harness.Event
		}{
			{harness.Object{"only": "failed"}, failed},
			{harness.Object{"since": missed[0].CreatedAt}, missed},
			{harness.Object{"until": missed[0].CreatedAt}, failed},
			{harness.Object{}, slices.Concat(failed, missed)},
			{harness.Object{"include_earlier": true, "until": acknowledged[0].CreatedAt}, earlier},
			{harness.Object{"only": "all", "types": []string{"*"}}, slices.Concat(earlier, acknowledged, failed, missed)},
			{harness.Object{"only": "all", "types": []string{"invoice.created", "user.*"}}, acknowledged},
			{harness.Object{"types": []string{"invoice.created"}}, nil},
		} {
			before := len(receiver.Requests())
			assert.Equal(t, len(tc.want), dryRunTotal(api, tc.options), "%v", tc.options)
			counts := startRangeReplay(api, tc.options).await(t, api)
			assert.Equal(t, replayCounts{Total: len(tc.want), Failed: len(tc.want)}, counts, "%v", tc.options)
			sameEvents(t, tc.want, receiver.EventIDs()[before:])
		}
		assert.Len(t, harness.List[rangeReplay](api, "/v1/replays"), 8, "a dry run leaves no replay")
		assert.Len(t, actorsOf(api, "replay.started"), 8)
	})

	run("only=all sends what had succeeded, as its next attempt", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL)
		events := api.PublishMany("invoice.paid", 20)
		api.WaitUntilSettled()

		replay := startRangeReplay(api, harness.Object{"only": "all"})

		assert.Equal(t, replayCounts{Total: 20, Succeeded: 20}, replay.await(t, api))
		sameEvents(t, events, receiver.EventIDs()[20:])
		assert.Equal(t, "2", receiver.Requests()[20].Header.Get("Hooklog-Attempt"))
		assert.Equal(t, []string{"first", "replay"}, triggersOf(api.WaitForOutcome(events[0], endpoint)))
		assert.Equal(t, []harness.Object{{"id": replay.ID, "object": "replay", "total": 20.0, "succeeded": 20.0, "failed": 0.0}},
			ownReports(t, api, "webhook_replay.completed"))
		assert.Equal(t, "not_running", api.Post("/v1/replays/"+replay.ID+"/cancel", nil).ExpectProblem(http.StatusConflict).Code)
	})

	run("a disabled endpoint is refused if named, and else skipped", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		disabled := api.CreateEndpoint(cluster.NewReceiver().URL)
		switchTo(api, disabled, "disabled")
		publishWhileDisabled(api, api.CreateEndpoint(cluster.NewReceiver().URL), 3)

		api.Post("/v1/replays", sinceEver(harness.Object{"endpoint": disabled.ID})).ExpectProblem(http.StatusConflict)
		replay := startRangeReplay(api)

		assert.Equal(t, []string{disabled.ID}, replay.Skipped)
		assert.Equal(t, replayCounts{Total: 3, Succeeded: 3}, replay.await(t, api))
	})

	run("bad requests name their cause", func(t *testing.T, _ *harness.Cluster, api *harness.Client) {
		for param, value := range map[string]any{"since": "friday", "until": "2019-01-01", "only": "some", "types": []string{"a b"}, "rate_limit": -1} {
			assert.Equal(t, param, api.Post("/v1/replays", sinceEver(harness.Object{param: value})).ExpectProblem(422).Param)
		}
	})

	run("a pending pair becomes due now, and one under way is not doubled", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		release := make(chan struct{})
		receiver := cluster.NewReceiver(harness.Status(503), harness.HoldUntil(release), harness.OK)
		endpoint := api.CreateEndpoint(receiver.URL)
		waiting := api.Publish("invoice.paid", `{}`)
		api.WaitForAttempts(waiting, endpoint, 1)
		underWay := api.Publish("invoice.paid", `{}`)
		receiver.Wait(2)

		replay := startRangeReplay(api)
		receiver.Wait(3)
		close(release)

		assert.Equal(t, replayCounts{Total: 2, Succeeded: 2}, replay.await(t, api))
		assert.Equal(t, []string{waiting.ID, underWay.ID, waiting.ID}, receiver.EventIDs())
	})

	run("racing a backlog that is going out doubles nothing", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"status": "paused"})
		events := api.PublishMany("invoice.paid", 2500)
		switchTo(api, endpoint, "enabled")

		counts := startRangeReplay(api).await(t, api)

		api.WaitUntilSettled()
		assert.Equal(t, replayCounts{Total: counts.Total, Succeeded: counts.Total}, counts)
		sameEvents(t, events, receiver.EventIDs())
	})

	run("rate_limit spaces the requests, and does not slow another replay", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL)
		publishWhileDisabled(api, endpoint, 2)
		later := publishWhileDisabled(api, endpoint, 11)
		startRangeReplay(api, harness.Object{"until": later[0].CreatedAt, "rate_limit": 0.001})
		receiver.Wait(1)

		began := time.Now()
		startRangeReplay(api, harness.Object{"since": later[0].CreatedAt, "rate_limit": 10}).await(t, api)

		assert.GreaterOrEqual(t, receiver.Requests()[11].At.Sub(began), 950*time.Millisecond)
		sameEvents(t, later, receiver.EventIDs()[1:])
	})

	run("canceling stops it, and a later replay finds the rest", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL)
		succeeded := api.PublishMany("invoice.paid", 5)
		api.WaitUntilSettled()
		missed := publishWhileDisabled(api, endpoint, 1200)
		replay := startRangeReplay(api, harness.Object{"only": "all", "rate_limit": 0.001})
		harness.WaitFor(t, "one to be sent and the rest queued", func() bool {
			return replay.read(api).replayCounts == replayCounts{Total: 1205, Succeeded: 1}
		})

		assert.Equal(t, "canceled", replay.cancel(api).Status)

		api.WaitUntilSettled()
		assert.Equal(t, replayCounts{Total: 1201, Succeeded: 1, Failed: 1200}, replay.cancel(api).replayCounts)
		assert.Equal(t, "succeeded", api.WaitForOutcome(succeeded[4], endpoint).Status)
		assert.Equal(t, "replay_canceled", api.WaitForOutcome(missed[0], endpoint).FailureReason)
		assert.Empty(t, ownReports(t, api, "webhook_replay.completed"))
		startRangeReplay(api).await(t, api)
		sameEvents(t, missed, receiver.EventIDs()[6:])
	})

	run("canceling leaves live deliveries pending, and no longer paced", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"status": "paused"})
		events := api.PublishMany("invoice.paid", 10)
		replay := startRangeReplay(api, harness.Object{"rate_limit": 0.001})
		replay.awaitTotal(t, api, 10)
		switchTo(api, endpoint, "enabled")
		receiver.Wait(1)

		replay.cancel(api)

		api.WaitUntilSettled()
		sameEvents(t, events, receiver.EventIDs())
	})

	for name, canceled := range map[string][]int{"neither": nil, "the first": {0}, "the second": {1}} {
		run("two that overlap send once, with "+name+" canceled", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
			receiver := cluster.NewReceiver()
			endpoint := api.CreateEndpoint(receiver.URL)
			missed := publishWhileDisabled(api, endpoint, 20)
			switchTo(api, endpoint, "paused")
			var replays [2]rangeReplay
			for i := range replays {
				replays[i] = startRangeReplay(api)
				replays[i].awaitTotal(t, api, 20)
			}
			for _, i := range canceled {
				replays[i].cancel(api)
			}

			switchTo(api, endpoint, "enabled")

			for i, replay := range replays {
				if !slices.Contains(canceled, i) {
					assert.Equal(t, replayCounts{Total: 20, Succeeded: 20}, replay.await(t, api))
				}
			}
			sameEvents(t, missed, receiver.EventIDs())
		})
	}
}

func TestAReplayResumesAfterARestartWithinItsCapsAndBehindLiveEvents(t *testing.T) {
	t.Parallel()
	const count, concurrency = 10000, 8
	cluster := harness.Start(t)
	api, crowd := cluster.API(), &crowd{delay: time.Millisecond}
	release := make(chan struct{})
	half := slices.Repeat([]harness.Reply{crowd.reply}, count/2)
	receiver := cluster.NewReceiver(append(half, harness.HoldUntil(release))...)
	endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"max_concurrency": concurrency})
	missed := publishWhileDisabled(api, endpoint, count)
	require.Equal(t, count, dryRunTotal(api))

	// The first restart finds the range partly queued, and the second partly sent.
	switchTo(api, endpoint, "paused")
	replay := startRangeReplay(api)
	cluster.Node().Restart()
	switchTo(api, endpoint, "enabled")
	receiver.Wait(count/2 + 1)
	cluster.Node().BeginStop()
	harness.WaitFor(t, "the node to begin stopping", func() bool {
		_, err := api.Try(http.MethodGet, "/healthz", nil)
		return err != nil
	})
	receiver.Script(crowd.reply)
	close(release)
	cluster.Node().ExpectExit(0)
	stopped := len(receiver.Requests())
	cluster.Node().Restart()

	receiver.Wait(stopped + 1)
	live := api.Publish("invoice.paid", `{}`)
	published := len(receiver.Requests())
	assert.Equal(t, replayCounts{Total: count, Succeeded: count}, replay.await(t, api))
	api.WaitUntilSettled()
	sameEvents(t, append(missed, live), receiver.EventIDs())
	assert.Less(t, slices.Index(receiver.EventIDs(), live.ID), published+1000, "the live event's turn")
	assert.LessOrEqual(t, slices.Max(crowd.seen()), concurrency)
}
