package e2e

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// reportingDocs returns the SQL blocks of docs/reports.md, by the heading above each.
func reportingDocs(t *testing.T) map[string]string {
	t.Helper()
	page, err := os.ReadFile("../../docs/reports.md")
	require.NoError(t, err)
	blocks := map[string]string{}
	for _, match := range regexp.MustCompile("#+ (.+)\n[^#]*?```sql\n([^`]+);\n```").FindAllStringSubmatch(string(page), -1) {
		blocks[match[1]] = match[2]
	}
	require.Len(t, blocks, strings.Count(string(page), "```sql"))
	return blocks
}

// asReporter connects as a new role that has only the documented grants.
func asReporter(t *testing.T, cluster *harness.Cluster) *harness.Conn {
	t.Helper()
	role, db := "reporting_"+strings.ToLower(rand.Text()), cluster.AdminSQL()
	db.Exec(`CREATE ROLE ` + role + `; GRANT ` + role + ` TO CURRENT_USER`)
	t.Cleanup(func() { db.Exec(`RESET ROLE; DROP OWNED BY ` + role + `; DROP ROLE ` + role) })
	cluster.SQL().Exec(strings.ReplaceAll(reportingDocs(t)["A reporting role"], "TO reporting", "TO "+role))
	db.Exec(`SET TIME ZONE 'UTC'; SET ROLE ` + role)
	return db
}

func reportRows(db *harness.Conn, query string, args ...any) []harness.Object {
	return harness.Column[harness.Object](db, `SELECT to_json(r) FROM (`+query+`) AS r`, args...)
}

// assertRowMatchesAPI compares every field that a view's row shares with the API's object.
func assertRowMatchesAPI(t *testing.T, object harness.Object, rows []harness.Object, atLeast int) {
	t.Helper()
	require.Len(t, rows, 1)
	shared := 0
	for name, value := range rows[0] {
		want, inAPI := object[name]
		if !inAPI || name == "data" || name == "response_body" {
			continue
		}
		shared++
		if text, _ := value.(string); text != "" {
			if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
				value = at.UTC().Format("2006-01-02T15:04:05.000000Z")
			}
		}
		assert.Equal(t, want, value, name)
	}
	assert.GreaterOrEqual(t, shared, atLeast)
}

func TestReports(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API().In("acme", "live"), asReporter(t, cluster)
	invoices := harness.Object{"enabled_events": []string{"invoice.*"}}
	healthy := api.CreateEndpoint(cluster.NewTLSReceiver(harness.Status(http.StatusBadGateway), harness.OK).URL, invoices,
		harness.Object{"rate_limit": 50.5, "description": "billing", "headers": harness.Object{"X-Token": "header-secret"}})
	refusing := api.CreateEndpoint(cluster.NewTLSReceiver(harness.Body(http.StatusNotFound, "no such hook")).URL, invoices)
	busy := api.CreateEndpoint(cluster.NewTLSReceiver(retryAfter("3600")).URL, invoices)
	disabled := api.CreateEndpoint(cluster.NewTLSReceiver().URL)
	switchTo(api, disabled, "disabled")
	api.CreateEndpoint(cluster.NewTLSReceiver().URL, harness.Object{"enabled_events": []string{"invoice", "customer.*"}})
	event := harness.Decode[harness.Event](api.Post("/v1/events",
		`{"type":"invoice.paid","version":"2","resource_url":"https://example.com/in_1?a=\"é\"","data":{"id":"in_1","amount":1.10}}`).Expect(http.StatusCreated))
	api.WaitForOutcome(event, healthy)
	dead := api.WaitForOutcome(event, refusing)
	api.WaitForAttempts(event, busy, 1)

	t.Run("the views say what the API says", func(t *testing.T) {
		for _, object := range harness.List[harness.Object](api, "/v1/events?") {
			assertRowMatchesAPI(t, object, reportRows(db, `SELECT * FROM hooklog_report.events WHERE id = $1`, object["id"]), 9)
		}
		for _, object := range harness.List[harness.Object](api, "/v1/webhook_endpoints?") {
			assertRowMatchesAPI(t, object, reportRows(db, `SELECT * FROM hooklog_report.endpoints WHERE id = $1`, object["id"]), 18)
		}
		for _, delivery := range api.Deliveries() {
			object := harness.Decode[harness.Object](api.Get("/v1/webhook_deliveries/" + delivery.ID).Expect(http.StatusOK))
			assertRowMatchesAPI(t, object, reportRows(db, `SELECT * FROM hooklog_report.deliveries WHERE id = $1`, delivery.ID), 14)
			for i, attempt := range object["attempts"].([]any) {
				assertRowMatchesAPI(t, attempt.(map[string]any),
					reportRows(db, `SELECT * FROM hooklog_report.attempts WHERE delivery = $1 AND number = $2`, delivery.ID, i+1), 8)
			}
		}
		assert.Len(t, reportRows(db, `TABLE hooklog_report.deliveries`), 3)
		assertRowMatchesAPI(t, harness.Decode[harness.Object](api.Get("/v1/webhook_deliveries/"+dead.ID)), reportRows(db, `TABLE hooklog_report.dead_letters`), 12)
		assert.Equal(t, []harness.Object{{"endpoint": busy.ID, "pending": 1.0, "retrying": 1.0}},
			reportRows(db, `SELECT endpoint, pending, retrying FROM hooklog_report.backlog`))
	})

	t.Run("the documented queries give the right answers", func(t *testing.T) {
		answers := map[string]struct {
			column string
			want   []any
		}{
			"What were the success rate and latency, by endpoint and day?": {"success_rate", []any{0.5, 0.0, 0.0}},
			"Who is failing now?":                                       {"id", []any{refusing.ID, busy.ID}},
			"What did a customer never receive?":                        {"endpoint", []any{refusing.ID, busy.ID, disabled.ID}},
			"Which of a customer's events went to no endpoint?":         {"type", []any{"webhook_endpoint.disabled", "webhook_delivery.failed"}},
			"Why did requests fail in the last hour?":                   {"cause", []any{"HTTP 502", "HTTP 404", "HTTP 429"}},
			"How long does it take from publishing to acknowledgement?": {"day", []any{event.CreatedAt.Format(time.DateOnly)}},
			"What is in a payload?":                                     {"amount", []any{"1.10"}},
		}
		queries := reportingDocs(t)
		require.Len(t, queries, len(answers)+1, "every query, and the grants")
		for question, answer := range answers {
			var got []any
			for _, row := range reportRows(db, queries[question]) {
				got = append(got, row[answer.column])
			}
			assert.ElementsMatch(t, answer.want, got, question)
		}
	})

	views := []string{"attempts", "backlog", "dead_letters", "deliveries", "endpoint_daily", "endpoints", "events"}
	t.Run("the role reads no secret and nothing else, and writes nothing", func(t *testing.T) {
		for _, view := range views {
			rows, err := json.Marshal(reportRows(db, `SELECT * FROM hooklog_report.`+view+` WHERE org = 'acme' AND livemode`))
			require.NoError(t, err)
			assert.Contains(t, string(rows), "acme")
			assert.NotRegexp(t, `whsec_|header-secret|sealed`, string(rows))
			_ = db.ExpectError(`DELETE FROM hooklog_report.` + view)
		}
		assert.Contains(t, db.ExpectError(`TABLE hooklog.objects`).Message, "permission denied")
	})

	t.Run("every column has a comment", func(t *testing.T) {
		assert.Equal(t, views, harness.Column[string](db, `
			SELECT relname::text FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
			WHERE relnamespace = 'hooklog_report'::regnamespace
			GROUP BY relname HAVING every(col_description(c.oid, attnum) IS NOT NULL) ORDER BY relname`))
	})

	t.Run("no stored value makes a view raise", func(t *testing.T) {
		org := cluster.Subtest(t)
		api, excerpt := org.API(), "\x00\xff\\ é"+strings.Repeat("€", 400)
		api.CreateEndpoint(cluster.NewReceiver(harness.Body(http.StatusOK, excerpt)).URL)
		cluster.API().Do(http.MethodPut, "/v1/event_types/odd.checked",
			`{"description":"d","version":"1","example":{},"schema":{"additionalProperties":false}}`)
		for _, data := range []string{
			`{"id":"a\u0000b"}`, `{"id":"\ud800"}`, `{"\u0000":"é😀","data":{"object":{}}}`, `{"a":1,"schema_error":"x","erased":true}`,
		} {
			for _, id := range []string{api.Publish("odd.made", data).ID, api.WaitForEvent(org.SQL().Emit("odd.checked", data)).ID} {
				assert.Equal(t, []harness.Object{{"data": data, "version": "1", "erased": false}},
					reportRows(db, `SELECT data, version, erased FROM hooklog_report.events WHERE id = $1`, id))
			}
		}
		require.Contains(t, api.Events("types=odd.checked")[2].JSON, `"schema_error":"`)
		api.WaitUntilSettled()
		for _, view := range views {
			assert.NotEmpty(t, reportRows(db, `TABLE hooklog_report.`+view))
		}
		assert.Equal(t, []byte(excerpt[:1024]),
			harness.Value[[]byte](db, `SELECT DISTINCT decode(response_body, 'escape') FROM hooklog_report.attempts WHERE org = $1`, org.Org))
	})

	t.Run("erased payloads do not show", func(t *testing.T) {
		org := cluster.Subtest(t)
		api := org.API()
		api.CreateEndpoint(cluster.NewReceiver(harness.Body(http.StatusOK, "private")).URL)
		erased := api.Publish("user.made", `{"id":"private"}`)
		api.Publish("user.made", `{"id":"private"}`)
		api.WaitUntilSettled()
		showing := func() int {
			return harness.Value[int](db, `
				SELECT (SELECT count(*) FROM hooklog_report.events e WHERE org = $1 AND e::text LIKE '%private%')
				     + (SELECT count(*) FROM hooklog_report.attempts a WHERE org = $1 AND a::text LIKE '%private%')`, org.Org)
		}
		require.Equal(t, 4, showing())

		api.Do(http.MethodDelete, "/v1/events/"+erased.ID+"/data", nil).Expect(http.StatusOK)
		assert.Equal(t, 2, showing())
		assert.Equal(t, erased.ID, harness.Value[string](db, `SELECT id FROM hooklog_report.events WHERE erased`))

		api.Do(http.MethodDelete, "/v1/orgs/"+org.Org, nil).Expect(http.StatusOK)
		assert.Zero(t, showing())
	})
}

func TestAReportReadsOnlyTheDaysThatItAsksFor(t *testing.T) {
	t.Parallel()
	cluster := migrated(t)
	db := cluster.SQL()
	setClockAhead(db, -9)
	cluster.StartNode()
	api := cluster.API()
	api.CreateEndpoint(cluster.NewReceiver(harness.Status(http.StatusNotFound)).URL, harness.Object{"enabled_events": []string{"invoice.*"}})
	var days []string
	for _, ahead := range []int{-9, -5, 0} {
		restartDaysAhead(cluster, ahead)
		if ahead == -5 { // enough that an org's index is clearly the cheaper way
			api.In("other", "test").PublishMany("invoice.paid", 6000)
		}
		days = append(days, api.Publish("invoice.paid", `{}`).CreatedAt.Format("20060102"))
		api.WaitUntilSettled()
	}
	db.Exec(`ANALYZE; SET TIME ZONE 'UTC'`)

	scan := regexp.MustCompile(` on (events|attempts)_(\d{8}) .*\(actual`) // a pruned one says "never executed"
	for view, table := range map[string]string{
		"events": "events", "deliveries": "events", "dead_letters": "events", "attempts": "attempts", "endpoint_daily": "attempts",
	} {
		for filter, want := range map[string]string{
			`day = '` + days[1] + `'`: days[1],
			`org = 'acme' AND day BETWEEN now() - interval '6 days' AND now() - interval '5 days'`: days[1],
			`day < current_date - 8`: days[0],
		} {
			query := `SELECT * FROM hooklog_report.` + view + ` WHERE ` + filter
			require.NotEmpty(t, reportRows(db, query), query)
			plan := strings.Join(harness.Column[string](db, `EXPLAIN (ANALYZE, COSTS OFF) `+query), "\n")
			read := map[string]bool{}
			for _, match := range scan.FindAllStringSubmatch(plan, -1) {
				if match[1] == table {
					read[match[2]] = true
				}
			}
			assert.Equal(t, map[string]bool{want: true}, read, "%s\n%s", query, plan)
			if (view == "events" || view == "deliveries") && strings.HasPrefix(filter, "org") {
				assert.Regexp(t, `Index Cond: .*org = 'acme'`, plan)
			}
		}
	}
}
