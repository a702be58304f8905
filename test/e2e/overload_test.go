package e2e

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

const (
	largestBatch = 32 << 20
	largestBody  = 1 << 20
)

func TestRequestsPastALimitOrTooSlow(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)

	t.Run("a body that is too large is refused before any of it is sent", func(t *testing.T) {
		api := shared.Subtest(t).API()
		for path, length := range map[string]int{"/v1/events": 2 << 20, "/v1/events/batch": largestBatch + 1, "/v1/webhook_endpoints": largestBody + 1} {
			assert.Equal(t, "too_large", api.BeginUpload(path, length).Next().ExpectProblem(http.StatusRequestEntityTooLarge).Code)
			api.WithKey("unknown").BeginUpload(path, 100).Next().ExpectProblem(http.StatusUnauthorized)
		}
	})

	t.Run("a body of unknown length is cut off at the limit", func(t *testing.T) {
		api := shared.Subtest(t).API()
		chunked := func(body string) *harness.Response {
			request, err := api.NewRequest(http.MethodPost, "/v1/events", io.MultiReader(strings.NewReader(body)))
			require.NoError(t, err)
			response, err := api.TrySend(request)
			require.NoError(t, err)
			return response
		}
		chunked(harness.EventBody("invoice.paid", `{}`)).Expect(http.StatusCreated)
		assert.Contains(t, chunked(strings.Repeat(" ", 1<<20+33<<10)).ExpectProblem(http.StatusRequestEntityTooLarge).Detail, "body")
	})

	t.Run("an org may have a thousand endpoints in a mode", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, body := cluster.API(), harness.Object{"url": cluster.NewReceiver().URL}
		for range 1000 {
			api.Post("/v1/webhook_endpoints", body).Expect(http.StatusCreated)
		}
		assert.Equal(t, "too_many_endpoints", api.Post("/v1/webhook_endpoints", body).ExpectProblem(http.StatusUnprocessableEntity).Code)
	})

	for path, length := range map[string]int{"/v1/events/batch": largestBatch, "/v1/webhook_endpoints": largestBody} {
		t.Run("one org's stalled uploads to "+path+" cost the others nothing", func(t *testing.T) {
			cluster := shared.Subtest(t)
			root := cluster.API()
			staller, neighbour := root.WithKey(root.IssueKey(cluster.Org, "test", "owner").Key), root.WithKey(root.IssueKey("globex", "test", "owner").Key)
			var uploads []*harness.Upload
			for range 100 { // more than the node's whole budget
				uploads = append(uploads, staller.BeginUpload(path, length))
			}

			neighbour.BeginUpload(path, length).Next().Expect(http.StatusContinue)
			admitted := 0
			for _, upload := range uploads {
				if response := upload.Next(); response.Status == http.StatusContinue {
					admitted++
				} else {
					assert.Contains(t, response.ExpectProblem(http.StatusTooManyRequests).Detail, "this org")
				}
			}
			assert.Contains(t, []int{1, 2, 3}, admitted)

			for _, upload := range uploads {
				upload.Abandon()
			}
			harness.WaitFor(t, "the org's share to come back", func() bool { return staller.BeginUpload(path, length).Next().Status == http.StatusContinue })
		})
	}

	t.Run("an org that stops reading large pages can pin only its share of memory", func(t *testing.T) {
		cluster := shared.Subtest(t)
		root := cluster.API()
		root.PublishBatch(slices.Repeat([]string{harness.EventBody("invoice.paid", dataOfSize(1<<20))}, 24)...)
		staller := root.WithKey(root.IssueKey(cluster.Org, "test", "member").Key)

		var statuses []int
		for range 3 {
			request, err := staller.NewRequest(http.MethodGet, "/v1/events?limit=100", nil)
			require.NoError(t, err)
			response, err := http.DefaultTransport.RoundTrip(request)
			require.NoError(t, err)
			defer response.Body.Close()
			statuses = append(statuses, response.StatusCode)
		}
		assert.Equal(t, []int{200, 200, 429}, statuses)
		root.Peek("/v1/events?limit=100").Expect(http.StatusOK)
	})

	t.Run("clients that stall in their headers or their body time out", func(t *testing.T) {
		cluster := shared.Subtest(t)
		conn, err := net.Dial("tcp", strings.TrimPrefix(cluster.Node().URL(), "http://"))
		require.NoError(t, err)
		defer conn.Close()
		require.NoError(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
		_, err = io.WriteString(conn, "POST /v1/events HTTP/1.1\r\nHost: hooklog\r\n")
		require.NoError(t, err)
		upload := cluster.API().BeginUpload("/v1/events", 100)
		upload.Next().Expect(http.StatusContinue)
		upload.Send(harness.EventBody("invoice.paid", `{}`))

		_, err = io.ReadAll(conn)
		assert.NoError(t, err, "the node must hang up")
		upload.Next().ExpectProblem(http.StatusRequestTimeout)
		assert.Empty(t, cluster.API().Events())
	})
}

func TestOverloadIsRefusedWithRetryAfterAndMemoryStaysFlat(t *testing.T) {
	t.Parallel()
	const clients, eventBytes = 600, 1 << 20
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()
	api.Publish("invoice.paid", `{}`)
	body := harness.EventBody("invoice.paid", dataOfSize(eventBytes))

	// With the log locked nothing commits, so whatever is let in stays in memory.
	db.Exec(`BEGIN; LOCK hooklog.events IN SHARE MODE`)
	var uploads, admitted []*harness.Upload
	for range clients {
		uploads = append(uploads, api.BeginUpload("/v1/events", len(body)))
	}
	for _, upload := range uploads {
		if response := upload.Next(); response.Status == http.StatusContinue {
			admitted = append(admitted, upload)
		} else {
			assert.Equal(t, "overloaded", response.ExpectProblem(http.StatusTooManyRequests).Code)
			assert.Equal(t, "1", response.Header.Get("Retry-After"))
		}
	}
	require.NotEmpty(t, admitted)
	require.LessOrEqual(t, len(admitted), 96)
	for _, upload := range admitted {
		upload.Send(body)
	}
	heap := regexp.MustCompile(`(?m)^go_memstats_heap_inuse_bytes (\S+)`).FindSubmatch(api.Get("/metrics").Expect(http.StatusOK).Body)
	require.NotNil(t, heap)
	heapBytes, err := strconv.ParseFloat(string(heap[1]), 64)
	require.NoError(t, err)
	assert.Less(t, heapBytes, float64(clients*eventBytes), "the heap must follow the budget, not the load")

	for _, upload := range admitted {
		upload.Abandon()
	}
	db.Exec(`ROLLBACK`)
	harness.WaitFor(t, "publishing to work again", func() bool {
		_, err := api.TryPublish("invoice.paid", `{}`)
		return err == nil
	})
}
