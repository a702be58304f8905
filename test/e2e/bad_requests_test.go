package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

func TestBadInputNamesItsFieldAndStoresNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, url := cluster.API(), cluster.NewReceiver().URL
	endpoint := "/v1/webhook_endpoints/" + api.CreateEndpoint(url).ID
	create, change, before := "POST /v1/webhook_endpoints", "PATCH "+endpoint, auditTrail(api.In("", ""))
	var tooManyHeaders []string
	for i := range 51 {
		tooManyHeaders = append(tooManyHeaders, fmt.Sprintf(`"X-%d":"v"`, i))
	}

	for _, tc := range []struct {
		route, body  string
		status       int
		param, hints string
	}{
		{create, ``, 422, "url", "required"},
		{create, `{"url":null}`, 422, "url", ""},
		{create, `{"url":"example.com/hooks"}`, 422, "url", "https://example.com/hooks"},
		{create, `{"URL":"` + url + `"}`, 422, "url", "required"},
		{create, `{"url":"` + url + `","secret":"short"}`, 422, "secret", "16 to 256"},
		{create, `{"url":"` + url + `",}`, 400, "", "at byte"},
		{create, `url=` + url, 400, "", "JSON"},
		{create, `[]`, 422, "", "object"},
		{create, `null`, 422, "", "object"},
		{create, "\xff\xfe{\x00}\x00", 400, "", "UTF-8"},
		{create, strings.Repeat("[", 100_000), 400, "", "depth"},
		{change, `{"Status":"paused"}`, 422, "Status", "spelling"},
		{change, `{"status":"off"}`, 422, "status", "enabled, paused, disabled"},
		{change, `{"status":""}`, 422, "status", "enabled, paused, disabled"},
		{change, `{"secret":"a-secret-of-my-own-choice"}`, 422, "secret", "remove it"},
		{change, `{"enabled_events":"invoice.*"}`, 422, "enabled_events", "array"},
		{change, `{"enabled_events":["invoice*"]}`, 422, "enabled_events", "invoice.*"},
		{change, `{"enabled_events":[]}`, 422, "enabled_events", "pause"},
		{change, `{"enabled_events":[7]}`, 422, "enabled_events[0]", "string"},
		{change, `{"description":"a\u0000b"}`, 422, "description", "NUL"},
		{change, `{"max_concurrency":0}`, 422, "max_concurrency", ">= 1"},
		{change, `{"max_concurrency":"8"}`, 422, "max_concurrency", "integer"},
		{change, `{"max_concurrency":1.5}`, 422, "max_concurrency", "integer"},
		{change, `{"rate_limit":1e999}`, 422, "rate_limit", "number"},
		{change, `{"headers":{"X-N":1}}`, 422, "headers.X-N", "string"},
		{change, `{"headers":{` + strings.Join(tooManyHeaders, ",") + `}}`, 422, "headers", "limit is 50"},
		{"POST " + endpoint + "/roll_secret", `{"overlap_hours":169}`, 422, "overlap_hours", "168"},
		{"POST " + endpoint + "/test", `{"type":"not a type"}`, 422, "type", "invoice.paid"},
		{"POST /v1/events?idempotency_key=a", `{"type":"a","data":{}}`, 422, "idempotency_key", "remove it"},
		{"POST /v1/keys", `{"mode":"test","role":"root"}`, 422, "role", "owner, publisher, admin, member"},
		{"POST /v1/keys", `{"role":"admin"}`, 422, "mode", "required"},
		{"POST /v1/keys", `{"org":"a b","mode":"test","role":"admin"}`, 422, "org", "A-Z"},
		{"POST /v1/keys", `{"org":"","mode":"test","role":"admin"}`, 422, "org", ""},
		{"POST /v1/keys", `{"Org":"acme","mode":"test","role":"admin"}`, 422, "Org", "spelling"},
		{"PUT /v1/orgs/a%20b", `{}`, 422, "id", "A-Z"},
		{"PUT /v1/orgs/acme", `{"admin_emails":["ops"]}`, 422, "admin_emails", "email address"},
		{"PUT /v1/orgs/acme", `{"admin_emails":["\"a b\"@example.com"]}`, 422, "admin_emails", "email address"},
		{"PUT /v1/orgs/acme", `{"alert_webhook_url":"` + url + `"}`, 422, "alert_webhook_url", "HTTPS"},
		{"PUT /v1/event_types/invoice.*", `{}`, 422, "name", "invoice.paid"},
		{"PUT /v1/event_types/a", `{"example":[]}`, 422, "example", "object"},
		{"POST /v1/events", ``, 400, "", "empty"},
		{"POST /v1/events/batch", `{"events":{}}`, 422, "events", "array"},
		{"POST /v1/events/batch", `{"events":[{"type":"a","data":{}},{"type":7}]}`, 422, "events[1].type", "string"},
		{"POST /v1/events/batch", `{"events":[{"type":"a","data":{}}`, 400, "", "at byte"},
		{"POST /v1/events/batch", `{"events":[` + strings.Repeat(`{},`, 1000) + `{} and the rest is never parsed`, 422, "events", "1000"},
		{"GET /v1/events?limit=1001", ``, 422, "limit", "1000"},
		{"GET /v1/events?limit=ten", ``, 422, "limit", "integer"},
		{"GET /v1/events?limit=1&limit=2", ``, 422, "limit", "more than once"},
		{"GET /v1/events?type=invoice.paid", ``, 422, "type", "spelling"},
		{"GET /v1/events?since=yesterday", ``, 422, "since", "2027-01-02"},
		{"GET /v1/events?since=20270102", ``, 422, "since", "2027-01-02"},
		{"GET /v1/audit_entries?starting_after=aud_1", ``, 404, "starting_after", "no such"},
		{"GET /v1/orgs/%00", ``, 404, "", "no such"},
		{"GET /v1/webhooks", ``, 404, "", "no such route"},
		{"PUT " + endpoint, `{}`, 405, "", "GET, PATCH, DELETE"},
	} {
		method, path, _ := strings.Cut(tc.route, " ")
		response := api.Do(method, path, tc.body)
		if assert.Equal(t, tc.status, response.Status, "%.80s: %s", tc.body, response) {
			problem := response.ExpectProblem(tc.status)
			assert.Equal(t, tc.param, problem.Param, "%.80s: %s", tc.body, response)
			assert.Contains(t, problem.Detail, tc.hints, "%.80s: %s", tc.body, response)
		}
	}
	assert.Equal(t, "GET, PATCH, DELETE", api.Do(http.MethodPut, endpoint, nil).Header.Get("Allow"))
	assert.Equal(t, before, auditTrail(api.In("", "")))
	assert.Empty(t, api.Events())
}

func TestABodyIsReadAsPeopleSaveAndSendIt(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	url := cluster.NewReceiver().URL

	for _, contentType := range []string{"", "application/x-www-form-urlencoded", "text/plain; charset=utf-8"} {
		api := cluster.API().WithHeader("Content-Type", contentType).WithHeader("Accept", "text/html")
		endpoint := api.Post("/v1/webhook_endpoints/", "\uFEFF{\r\n\t\"url\": \" "+url+" \",\r\n\t\"max_concurrency\": 8.0\r\n}\r\n").Expect(http.StatusCreated)
		event := api.Post("/v1/events/", "\uFEFF{\r\n\t\"type\": \"a\",\r\n\t\"data\": {\r\n\t\t\"n\": 1\r\n\t}\r\n}\r\n").Expect(http.StatusCreated)

		assert.Equal(t, url, harness.Decode[harness.Endpoint](endpoint).URL)
		assert.Equal(t, 8, harness.Decode[harness.Endpoint](endpoint).MaxConcurrency)
		assert.Equal(t, `{"n":1}`, harness.Decode[harness.Event](event).Payload())
	}
}
