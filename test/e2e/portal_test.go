package e2e

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

const (
	portalHome    = "/portal/@acme/test/overview"
	dashboardHome = "/dashboard/all/test/overview"
)

// visitPage sends a form if there is one, and follows no redirect. It may be called from any goroutine.
func visitPage(t *testing.T, address string, login *http.Cookie, form url.Values, header ...string) (*http.Response, string) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, strings.NewReader(form.Encode()))
	if form != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if login != nil {
		request.AddCookie(login)
	}
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if !assert.NoError(t, err) {
		return new(http.Response), ""
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	return response, string(page)
}

func pageStatus(t *testing.T, address string, login *http.Cookie) int {
	response, _ := visitPage(t, address, login, nil)
	return response.StatusCode
}

// newPortalLink returns the link, and the form that its page posts.
func newPortalLink(t *testing.T, api *harness.Client, body harness.Object) (string, url.Values) {
	link, err := url.Parse(harness.Decode[struct{ URL string }](api.Post("/v1/portal_links", body).Expect(http.StatusCreated)).URL)
	require.NoError(t, err)
	return link.String(), link.Query()
}

func earnLogin(t *testing.T, address string, form url.Values) *http.Cookie {
	t.Helper()
	response, page := visitPage(t, address, nil, form)
	require.Len(t, response.Cookies(), 1, page)
	return response.Cookies()[0]
}

func portalLogin(t *testing.T, node *harness.Node, api *harness.Client) *http.Cookie {
	t.Helper()
	_, form := newPortalLink(t, api, harness.Object{"role": "admin", "actor": "user_42"})
	return earnLogin(t, node.URL()+"/portal/enter", form)
}

func TestAPortalLinkOutlivesPreviewsWorksOnceOnAnyNodeAndExpires(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	nodes, db := cluster.StartNodes(2), cluster.SQL()
	link, form := newPortalLink(t, nodes[0].API(), harness.Object{"role": "member"})
	assert.Equal(t, http.StatusOK, pageStatus(t, link, nil))
	assert.Equal(t, http.StatusUnauthorized, pageStatus(t, nodes[0].URL()+portalHome, &http.Cookie{Name: "hooklog_login", Value: form.Get("token")}))
	assert.InDelta(t, 300, harness.Value[int](db, `SELECT (expires - hooklog.clock()) / 1000000 FROM hooklog.logins`), 60)

	var visitors sync.WaitGroup
	var winner atomic.Pointer[http.Cookie]
	for i := range 8 {
		visitors.Go(func() {
			if response, _ := visitPage(t, nodes[i%2].URL()+"/portal/enter", nil, form); response.StatusCode != http.StatusUnauthorized {
				assert.Nil(t, winner.Swap(response.Cookies()[0]), "a second visitor got in")
			}
		})
	}
	visitors.Wait()
	login := winner.Load()
	require.NotNil(t, login)
	assert.True(t, login.HttpOnly)
	assert.InDelta(t, 3600, login.MaxAge, 60)
	assert.NotContains(t, harness.Value[string](db, `SELECT l::text || encode(hash, 'escape') FROM hooklog.logins l`), login.Value)
	for _, node := range nodes {
		assert.Equal(t, http.StatusOK, pageStatus(t, node.URL()+portalHome, login))
	}
	for _, elsewhere := range []string{"/portal/@rival/test/overview", "/portal/@acme/live/overview", "/portal/all/test/overview"} {
		assert.Equal(t, http.StatusNotFound, pageStatus(t, nodes[0].URL()+elsewhere, login), elsewhere)
	}
	assert.Equal(t, http.StatusUnauthorized, pageStatus(t, nodes[0].URL()+"/dashboard/@acme/test/overview", login))

	_, late := newPortalLink(t, nodes[0].API(), harness.Object{"role": "member"})
	db.Exec(`UPDATE hooklog.logins SET expires = hooklog.clock()`)
	assert.Equal(t, http.StatusUnauthorized, pageStatus(t, nodes[1].URL()+portalHome, login))
	response, page := visitPage(t, nodes[1].URL()+"/portal/enter", nil, late)
	assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
	assert.Contains(t, page, "expired")
}

func TestALoginIsNoStrongerThanItsKeyAndEndsWithIt(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, node := cluster.API(), cluster.Node()
	refused := func(api *harness.Client, body harness.Object, status int) {
		api.Post("/v1/portal_links", body).ExpectProblem(status)
	}
	refused(api.WithKey(api.IssueKey("acme", "test", "member").Key), harness.Object{"role": "admin"}, http.StatusForbidden)
	refused(api.WithKey(api.IssueKey("acme", "test", "publisher").Key), harness.Object{"role": "member"}, http.StatusForbidden)
	refused(api, harness.Object{"role": "owner"}, http.StatusUnprocessableEntity)
	refused(api, harness.Object{"role": "admin", "actor": "root"}, http.StatusUnprocessableEntity)
	refused(api.In("", ""), harness.Object{"role": "admin"}, http.StatusBadRequest)

	key := api.IssueKey("acme", "test", "admin")
	ofKey, ofRoot, ofDoomedOrg := portalLogin(t, node, api.WithKey(key.Key)), portalLogin(t, node, api), portalLogin(t, node, api.In("doomed", "test"))
	operator := earnLogin(t, node.URL()+"/dashboard/sign-in", url.Values{"key": {" " + harness.RootKey + "\n"}})
	response, _ := visitPage(t, node.URL()+"/dashboard/sign-in", nil, url.Values{"key": {key.Key}})
	assert.Equal(t, http.StatusUnauthorized, response.StatusCode)

	endpoint := api.CreateEndpoint(cluster.NewReceiver().URL)
	visitPage(t, node.URL()+"/portal/@acme/test/endpoints/"+endpoint.ID+"/status", ofKey, url.Values{"status": {"paused"}})
	assert.Regexp(t, `"actor":"user_42".*"via":"`+key.ID, string(api.Get("/v1/audit_entries?limit=1").Body))

	api.Do(http.MethodDelete, "/v1/keys/"+key.ID, nil).Expect(http.StatusOK)
	assert.Equal(t, http.StatusUnauthorized, pageStatus(t, node.URL()+portalHome, ofKey))
	api.In("doomed", "test").Publish("invoice.paid", `{}`)
	api.Do(http.MethodDelete, "/v1/orgs/doomed", nil).Expect(http.StatusOK)
	assert.Equal(t, http.StatusUnauthorized, pageStatus(t, node.URL()+"/portal/@doomed/test/overview", ofDoomedOrg))

	const nextKey = "the-root-key-that-comes-next"
	for _, rotation := range []struct {
		keys   string
		status int
	}{{nextKey + "," + harness.RootKey, http.StatusOK}, {nextKey, http.StatusUnauthorized}} {
		node.Restart(harness.Env{"HOOKLOG_ROOT_KEY": rotation.keys})
		assert.Equal(t, rotation.status, pageStatus(t, node.URL()+portalHome, ofRoot))
		assert.Equal(t, rotation.status, pageStatus(t, node.URL()+dashboardHome, operator))
	}
}

func TestALiveTailEndsWithItsLogin(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, node := cluster.API(), cluster.Node()
	portal := node.URL() + "/portal/@acme/test"
	for name, end := range map[string]func(*http.Cookie){
		"signing out":      func(login *http.Cookie) { visitPage(t, portal+"/sign-out", login, url.Values{}) },
		"deleting the org": func(*http.Cookie) { api.Do(http.MethodDelete, "/v1/orgs/acme", nil).Expect(http.StatusOK) },
	} {
		api.Publish("invoice.paid", `{}`)
		login := portalLogin(t, node, api)
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, portal+"/events/tail", nil)
		request.AddCookie(login)
		tail, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, tail.StatusCode)
		var ended atomic.Bool
		go func() {
			defer tail.Body.Close()
			_, _ = io.Copy(io.Discard, tail.Body)
			ended.Store(true)
		}()

		end(login)
		harness.WaitFor(t, "the tail to end after "+name, func() bool {
			api.Publish("invoice.paid", `{}`)
			return ended.Load()
		})
	}
}

func TestPagesGuardThemselvesBehindAProxy(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_PUBLIC_URL": "https://example.com/hooks/", "HOOKLOG_FRAME_ANCESTORS": "https://app.example.com"})
	base, signIn := cluster.Node().URL(), url.Values{"key": {harness.RootKey}}
	operator, customer := earnLogin(t, base+"/dashboard/sign-in", signIn), portalLogin(t, cluster.Node(), cluster.API())
	assert.Regexp(t, `Path=/hooks/dashboard; Max-Age=\d+; HttpOnly; Secure; SameSite=Lax$`, operator.String())
	assert.Regexp(t, `Path=/hooks/portal/@acme/test; Max-Age=\d+; HttpOnly; Secure; SameSite=None; Partitioned$`, customer.String())

	response, page := visitPage(t, base+dashboardHome, operator, nil)
	assert.Regexp(t, `^default-src 'none'; script-src 'self';.* frame-ancestors 'none'$`, response.Header.Get("Content-Security-Policy"))
	for _, link := range regexp.MustCompile(`(?:href|src|action)="([^#?"][^"]*)`).FindAllStringSubmatch(page, -1) {
		assert.True(t, strings.HasPrefix(link[1], "/hooks/dashboard/"), link[1])
	}
	response, _ = visitPage(t, base+portalHome, customer, nil)
	assert.Regexp(t, `frame-ancestors https://app.example.com$`, response.Header.Get("Content-Security-Policy"))

	for origin, status := range map[string]int{"https://example.com": http.StatusSeeOther, "https://app.example.com": http.StatusForbidden} {
		response, _ = visitPage(t, base+"/dashboard/sign-in", nil, signIn, "Origin", origin)
		assert.Equal(t, status, response.StatusCode, origin)
	}
	for _, next := range []string{"https://example.org/", "//example.org", `/hooks/dashboard/../../\example.org`} {
		response, _ = visitPage(t, base+"/dashboard/sign-in", nil, url.Values{"key": signIn["key"], "next": {next}})
		assert.Equal(t, "/hooks/dashboard", response.Header.Get("Location"), next)
	}
	for _, path := range []string{
		"events?since=soon", "events?types=%00", "events?after=x", "events?resource_id=%ff", "events/%00", "deliveries?status=x", "deliveries?event=%00",
		"endpoints?after=%00", "replays/new?endpoint=x", "catalog/%00", "audit?after=x", "orgs/enter?org=a+b", "keys?id=x", "nothing",
	} {
		assert.Equal(t, 4, pageStatus(t, base+"/dashboard/@acme/test/"+path, operator)/100, path)
	}

	for _, bad := range []harness.Env{{"HOOKLOG_FRAME_ANCESTORS": "*; script-src *"}, {"HOOKLOG_PUBLIC_URL": "http://hooks.example.com"}} {
		serve := cluster.RunWith(bad, "serve")
		assert.Positive(t, serve.ExitCode())
		assert.Contains(t, serve.Stderr(), "HOOKLOG_FRAME_ANCESTORS")
	}
}

func TestTheOverviewCountsItsOwnOrgAndModeAndStopsAtTenThousand(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, rival, base := cluster.API(), cluster.API().In("rival", "test"), cluster.Node().URL()
	api.CreateEndpoint(cluster.NewReceiver(harness.Status(http.StatusBadRequest), harness.OK).URL, harness.Object{"enabled_events": []string{"few.*"}})
	rival.CreateEndpoint(cluster.NewReceiver().URL)
	api.PublishMany("few.made", 3)
	rival.PublishMany("few.made", 5)
	api.WaitUntilSettled()
	rival.WaitUntilSettled()
	for range 11 {
		api.CreateEndpoint(cluster.NewReceiver().URL, harness.Object{"status": "paused"})
	}
	api.PublishMany("many.made", 1000)

	operator := earnLogin(t, base+"/dashboard/sign-in", url.Values{"key": {harness.RootKey}})
	for scope, want := range map[string][]string{ // delivered, failed attempts, backlog, dead letters
		"@acme/test": {"2", "1", "10,000&#43;", "1"}, "@rival/test": {"5", "0", "0", "0"}, "all/test": {"7", "1", "10,000&#43;", "1"}, "all/live": {"0", "0", "0", "0"},
	} {
		for _, span := range []string{"", "15m", "1h", "24h", "7d"} {
			_, page := visitPage(t, base+"/dashboard/"+scope+"/overview?range="+span, operator, nil)
			var shown []string
			for _, figure := range regexp.MustCompile(`</dt><dd>([^<]*)`).FindAllStringSubmatch(page, -1) {
				shown = append(shown, figure[1])
			}
			assert.Equal(t, want, shown, "%s, %s", scope, span)
		}
	}
}

func TestADeeplyNestedPayloadDoesNotBloatItsPage(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	const depth = 250
	event := cluster.API().Publish("deep.made", `{"deep":`+strings.Repeat("[", depth)+strings.Repeat("0,", 30_000)+"42"+strings.Repeat("]", depth)+"}")

	_, page := visitPage(t, cluster.Node().URL()+"/portal/@acme/test/events/"+event.ID, portalLogin(t, cluster.Node(), cluster.API()), nil)
	assert.True(t, strings.Contains(page, "0,42]"), "the whole payload is shown")
	assert.Less(t, len(page), 100_000)
}

func TestDevModePrintsALinkThatSignsTheOperatorIn(t *testing.T) {
	t.Parallel()
	node := harness.StartDev(t).Node()
	readWelcome(t, node)
	link, err := url.Parse(regexp.MustCompile(`(?m)^http\S+/enter\S+$`).FindString(node.Stdout()))
	require.NoError(t, err)

	assert.Equal(t, http.StatusOK, pageStatus(t, node.URL()+link.Query().Get("next"), earnLogin(t, node.URL()+link.Path, link.Query())))
}
