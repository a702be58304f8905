package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// eventFilter is a query, and what it should keep.
type eventFilter struct {
	query string
	keeps func(harness.Event) bool
}

// The listings choose among several plans. Whichever they take, paging through
// a filter must give what filtering the whole list by hand does.
func TestEveryFilterAgreesWithFilteringByHand(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Env{"HOOKLOG_RETRY_INITIAL": "1h", "HOOKLOG_BREAKER_THRESHOLD": "0"})
	api := c.API()
	fine := api.CreateEndpoint(c.NewReceiver().URL)
	api.CreateEndpoint(c.NewReceiver(harness.Status(http.StatusBadRequest)).URL, harness.Object{"enabled_events": []string{"a_b", "invoice.line.*"}})
	api.CreateEndpoint(c.NewReceiver().URL, harness.Object{"enabled_events": []string{"invoice.*"}, "status": "paused"})
	api.In("other", "test").CreateEndpoint(c.NewReceiver().URL)
	api.In(c.Org, "live").CreateEndpoint(c.NewTLSReceiver().URL, harness.Object{"enabled_events": []string{"invoice.*"}, "status": "paused"})
	for range 200 { // so that test mode has too many endpoints to list, and live mode has not
		api.In("idle", "test").CreateEndpoint(fine.URL)
	}

	// Its created_at is well before its place in the log.
	slow := c.SQL()
	slow.Exec(`BEGIN`)
	lateID, emitted := slow.Emit("invoice.paid", `{"id":"late"}`), time.Now()
	random := rand.New(rand.NewPCG(1, 2))
	types := []string{"invoice.paid", "invoice.paid", "invoice.line.added", "invoices.paid", "a_b", "axb"}
	for i := range 60 {
		scope := []*harness.Client{api, api, api.In(c.Org, "live"), api.In("other", "test")}[random.IntN(4)]
		scope.Post("/v1/events", fmt.Sprintf(`{"type":%q,"request_id":"r%d","data":{"id":"in_%d"}}`, types[random.IntN(len(types))], i%7, i%5)).
			Expect(http.StatusCreated)
	}
	harness.WaitFor(t, "the emit to be late", func() bool { return time.Since(emitted) > 1500*time.Millisecond })
	slow.Exec(`COMMIT`)
	late := api.WaitForEvent(lateID)
	harness.WaitFor(t, "every attempt", func() bool {
		return !slices.ContainsFunc(api.In("", "").Deliveries("status=pending"), func(d harness.Delivery) bool {
			return d.Endpoint == fine.ID || !strings.HasPrefix(api.In("", "").Event(d.Event).Type, "invoice.")
		}) && len(api.Deliveries("status=failed")) == len(api.Events("types=a_b,invoice.line.*"))
	})

	middle := api.Events()[10].CreatedAt
	at := func(t time.Time) string { return url.QueryEscape(t.Format(time.RFC3339Nano)) }
	filters := []eventFilter{
		{"types=a_b", func(e harness.Event) bool { return e.Type == "a_b" }},
		{"types=invoice.*,invoice.paid", func(e harness.Event) bool { return strings.HasPrefix(e.Type, "invoice.") }},
		{"types=nothing.*", func(harness.Event) bool { return false }},
		{"types=*", func(harness.Event) bool { return true }},
		{"request_id=r3", func(e harness.Event) bool { return e.RequestID == "r3" }},
		{"resource_id=in_2&types=a_b,invoice.line.*", func(e harness.Event) bool {
			return e.Payload() == `{"id":"in_2"}` && (e.Type == "a_b" || e.Type == "invoice.line.added")
		}},
		{"since=" + at(middle), func(e harness.Event) bool { return !e.CreatedAt.Before(middle) }},
		{"until=" + at(middle) + "&types=invoice.paid", func(e harness.Event) bool { return e.CreatedAt.Before(middle) && e.Type == "invoice.paid" }},
		{"until=" + at(late.CreatedAt.Add(time.Microsecond)), func(e harness.Event) bool { return e.ID == lateID }},
	}

	everything, deliveries := api.In("", "").Events(), api.In("", "").Deliveries()
	for _, scope := range [][2]string{{c.Org, "test"}, {c.Org, ""}, {"", "test"}, {"", "live"}, {"", ""}} {
		view := api.In(scope[0], scope[1])
		for _, filter := range filters {
			kept := harness.IDs(slices.DeleteFunc(slices.Clone(everything), func(e harness.Event) bool {
				return !filter.keeps(e) || scope[0] != "" && e.Org != scope[0] || scope[1] != "" && e.Livemode != (scope[1] == "live")
			}))
			assert.Equal(t, kept, pagedIDs(t, view, "/v1/events?order=asc&"+filter.query), "events of %v, %s", scope, filter.query)

			for status, order := range map[string]string{"": "asc", "succeeded": "desc", "failed": "asc", "pending": "desc"} {
				var want []string
				for _, delivery := range deliveries {
					if slices.Contains(kept, delivery.Event) && (status == "" || status == delivery.Status) {
						want = append(want, delivery.ID)
					}
				}
				if slices.Sort(want); order == "desc" {
					slices.Reverse(want)
				}
				query := fmt.Sprintf("order=%s&status=%s&%s", order, status, filter.query)
				assert.Equal(t, want, pagedIDs(t, view, "/v1/webhook_deliveries?"+query), "deliveries of %v, %s", scope, query)
			}
		}
	}
}

func pagedIDs(t *testing.T, api *harness.Client, path string) (ids []string) {
	for cursor := ""; ; cursor = ids[len(ids)-1] {
		page := harness.GetPage[struct{ ID string }](api, path+"&limit=11&starting_after="+cursor)
		for _, item := range page.Data {
			ids = append(ids, item.ID)
		}
		if !page.HasMore {
			return ids
		}
		require.Len(t, page.Data, 11)
	}
}
