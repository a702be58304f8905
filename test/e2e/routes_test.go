package e2e

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// Who may use a route.
const (
	forReaders    = "member admin owner root"
	forManagers   = "admin owner root"
	forPublishers = "publisher owner root"
	forOwners     = "owner root"
	rootOnly      = "root"
	anybody       = "anonymous member admin publisher owner root"
)

// access is what a route allows.
type access struct {
	roles  string
	status int                  // for those roles
	create func(*tenant) string // the thing that the path names, or that the list must show
	// An owner of another org, or of the other mode, gets these statuses. With a 2xx
	// it must have been answered about its own data.
	otherOrg, otherMode int
}

var routeAccess = map[string]access{
	"POST /v1/events":             {forPublishers, 201, nil, 201, 201},
	"POST /v1/events/batch":       {forPublishers, 201, nil, 201, 201},
	"GET /v1/events":              {forReaders, 200, (*tenant).event, 200, 200},
	"GET /v1/events/stream":       {forReaders, 200, nil, 200, 200},
	"GET /v1/events/{id}":         {forReaders, 200, (*tenant).event, 404, 404},
	"POST /v1/events/{id}/replay": {forManagers, 202, (*tenant).event, 404, 404},
	"DELETE /v1/events/{id}/data": {forOwners, 200, (*tenant).event, 404, 404},

	"POST /v1/filters/try":                        {forManagers, 200, nil, 200, 200},
	"POST /v1/webhook_endpoints":                  {forManagers, 201, nil, 201, 201},
	"GET /v1/webhook_endpoints":                   {forReaders, 200, (*tenant).endpoint, 200, 200},
	"GET /v1/webhook_endpoints/{id}":              {forReaders, 200, (*tenant).endpoint, 404, 404},
	"PATCH /v1/webhook_endpoints/{id}":            {forManagers, 200, (*tenant).endpoint, 404, 404},
	"DELETE /v1/webhook_endpoints/{id}":           {forManagers, 200, (*tenant).endpoint, 404, 404},
	"POST /v1/webhook_endpoints/{id}/roll_secret": {forManagers, 200, (*tenant).endpoint, 404, 404},
	"POST /v1/webhook_endpoints/{id}/test":        {forManagers, 200, (*tenant).endpoint, 404, 404},

	"GET /v1/webhook_deliveries":                 {forReaders, 200, (*tenant).pendingDelivery, 200, 200},
	"GET /v1/webhook_deliveries/{id}":            {forReaders, 200, (*tenant).failedDelivery, 404, 404},
	"POST /v1/webhook_deliveries/{id}/redeliver": {forManagers, 202, (*tenant).failedDelivery, 404, 404},
	"POST /v1/webhook_deliveries/{id}/skip":      {forManagers, 200, (*tenant).pendingDelivery, 404, 404},

	"POST /v1/replays":             {forManagers, 202, nil, 202, 202},
	"GET /v1/replays":              {forReaders, 200, (*tenant).replay, 200, 200},
	"GET /v1/replays/{id}":         {forReaders, 200, (*tenant).replay, 404, 404},
	"POST /v1/replays/{id}/cancel": {forManagers, 200, (*tenant).replay, 404, 404},

	// The catalog is the same for all.
	"GET /v1/event_types":           {forReaders, 200, nil, 200, 200},
	"GET /v1/event_types/{name}":    {forReaders, 200, (*tenant).eventType, 200, 200},
	"PUT /v1/event_types/{name}":    {rootOnly, 200, (*tenant).eventType, 403, 403},
	"DELETE /v1/event_types/{name}": {rootOnly, 200, (*tenant).eventType, 403, 403},

	// An org spans both modes.
	"GET /v1/orgs":         {forReaders, 200, (*tenant).org, 200, 200},
	"GET /v1/orgs/{id}":    {forReaders, 200, (*tenant).org, 404, 200},
	"PUT /v1/orgs/{id}":    {forOwners, 200, (*tenant).org, 404, 200},
	"DELETE /v1/orgs/{id}": {rootOnly, 200, (*tenant).org, 403, 403},

	"POST /v1/keys":         {forOwners, 201, nil, 403, 403},
	"GET /v1/keys":          {forOwners, 200, (*tenant).key, 200, 200},
	"DELETE /v1/keys/{id}":  {forOwners, 200, (*tenant).key, 404, 404},
	"POST /v1/portal_links": {forReaders, 201, nil, 201, 201},
	"GET /v1/audit_entries": {forReaders, 200, (*tenant).endpoint, 200, 200},

	"GET /metrics": {rootOnly, 200, nil, 403, 403},
	"GET /healthz": {anybody, 200, nil, 200, 200},
	"GET /readyz":  {anybody, 200, nil, 200, 200},
}

func TestEveryRouteKeepsToItsRolesOrgAndMode(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)
	spec := readAPISpec(t, shared.API())
	require.ElementsMatch(t, spec.routes(), slices.Collect(maps.Keys(routeAccess)), "each route of /openapi.json needs a row in routeAccess")

	for route, want := range routeAccess {
		t.Run(route, func(t *testing.T) {
			guarded := newTenant(shared.Subtest(t), spec, route, want.create)
			before := guarded.history()
			for role := range strings.FieldsSeq(anybody) {
				switch {
				case strings.Contains(want.roles, role):
					allowed := newTenant(shared.Subtest(t), spec, route, want.create)
					answer := allowed.call(allowed.as(role)).Expect(want.status)
					spec.assertDescribes(t, route, answer)
					assert.Contains(t, string(answer.Body), allowed.shown(), role)
				case role == "anonymous":
					guarded.call(guarded.as(role)).ExpectProblem(http.StatusUnauthorized)
				default:
					assert.Equal(t, "forbidden", guarded.call(guarded.as(role)).ExpectProblem(http.StatusForbidden).Code, role)
				}
			}
			assertOutsidersAreKeptOut(t, guarded, want, before)
		})
	}
}

func assertOutsidersAreKeptOut(t *testing.T, guarded *tenant, want access, before []string) {
	t.Helper()
	root, isOrg := guarded.API(), guarded.thing == guarded.Org
	otherOrg := root.WithKey(root.IssueKey("other_"+guarded.Org[4:14], "test", "owner").Key)
	otherMode := root.WithKey(root.IssueKey(guarded.Org, "live", "owner").Key)
	everyLiveOrg := root.WithKey(root.IssueKey("", "live", "owner").Key).In(guarded.Org, "")
	isList := strings.HasPrefix(guarded.route, "GET") && !strings.Contains(guarded.route, "{") && guarded.thing != ""

	answer := guarded.call(otherOrg).Expect(want.otherOrg)
	if isList {
		assert.NotContains(t, string(answer.Body), guarded.Org)
	}
	if want.roles != anybody {
		assert.Equal(t, "wrong_org", guarded.call(otherOrg.In(guarded.Org, "")).ExpectProblem(http.StatusForbidden).Code)
		assert.Equal(t, "wrong_mode", guarded.call(otherMode.In("", "test")).ExpectProblem(http.StatusForbidden).Code)
	}
	if isOrg {
		assert.Equal(t, before, guarded.history(), "a refused caller changed something")
	}
	for _, outsider := range []*harness.Client{otherMode, everyLiveOrg} {
		answer := guarded.call(outsider).Expect(want.otherMode)
		if isList && !isOrg {
			assert.NotContains(t, string(answer.Body), guarded.thing)
		}
	}
	if !isOrg {
		assert.Equal(t, before, guarded.history(), "a refused caller or an outsider changed something")
	}
}

// tenant is an org in test mode, with what one route needs.
type tenant struct {
	*harness.Cluster
	spec     *apiSpec
	route    string
	thing    string
	receiver *harness.Receiver
}

func newTenant(cluster *harness.Cluster, spec *apiSpec, route string, create func(*tenant) string) *tenant {
	n := &tenant{Cluster: cluster, spec: spec, route: route, receiver: cluster.NewTLSReceiver(harness.Status(http.StatusBadRequest))}
	if n.org(); create != nil {
		n.thing = create(n)
	}
	return n
}

func (n *tenant) as(role string) *harness.Client {
	switch role {
	case "anonymous":
		return n.API().WithHeader("Authorization", "")
	case "root":
		return n.API()
	default:
		return n.API().WithKey(n.API().IssueKey(n.Org, "test", role).Key)
	}
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// call uses the route with the document's own example, which shows that the example works.
func (n *tenant) call(api *harness.Client) *harness.Response {
	method, path, _ := strings.Cut(n.route, " ")
	if strings.HasSuffix(path, "/stream") {
		return api.Peek(path)
	}
	body := strings.NewReplacer(`"acme"`, `"`+n.Org+`"`, "https://example.com/hooks", n.receiver.URL).Replace(n.spec.example(n.route))
	return api.Do(method, pathParameter.ReplaceAllString(path, n.thing), body)
}

// shown is what an answer to a read must mention.
func (n *tenant) shown() string {
	if strings.HasPrefix(n.route, "GET") {
		return n.thing
	}
	return ""
}

// history lists the org's test-mode events and changes, less the keys that the test itself issues.
func (n *tenant) history() []string {
	ids := harness.IDs(n.API().Events())
	for _, entry := range auditTrail(n.API()) {
		if entry.Action != "key.created" || entry.Details["name"] != "" {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

func (n *tenant) org() string {
	n.API().Do(http.MethodPut, "/v1/orgs/"+n.Org, `{}`).Expect(http.StatusOK)
	return n.Org
}

func (n *tenant) key() string      { return n.API().IssueKey(n.Org, "test", "member").ID }
func (n *tenant) event() string    { return n.API().Publish("invoice.paid", `{}`).ID }
func (n *tenant) endpoint() string { return n.API().CreateEndpoint(n.receiver.URL).ID }

func (n *tenant) eventType() string {
	n.API().Do(http.MethodPut, "/v1/event_types/"+n.Org, `{}`).Expect(http.StatusOK)
	return n.Org
}

func (n *tenant) failedDelivery() string { return deliverOne(n.API(), n.receiver.URL).ID }

func (n *tenant) pendingDelivery() string {
	n.API().CreateEndpoint(n.receiver.URL, harness.Object{"status": "paused"})
	return n.API().Deliveries("event=" + n.event())[0].ID
}

// replay stays running, since its endpoint is paused.
func (n *tenant) replay() string {
	n.pendingDelivery()
	return harness.Decode[struct{ ID string }](n.API().Post("/v1/replays", `{"since":0,"only":"all"}`).Expect(http.StatusAccepted)).ID
}
