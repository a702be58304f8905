package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// postForm sends a form that the page does not offer, as a user can from the browser's console.
func postForm(action, name, value string) chromedp.Action[chromedp.Void] {
	return chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`{
		const form = Object.assign(document.createElement("form"), {method: "post", action: %q});
		form.append(Object.assign(document.createElement("input"), {name: %q, value: %q}));
		document.body.append(form);
		form.submit();
	}`, action, name, value))
}

// otherSite serves a page that holds only a frame, from localhost. Nodes are at 127.0.0.1, which is another site.
func otherSite(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><iframe width="1100" height="700"></iframe>`)
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
}

func TestAMemberChangesNothingAndSeesNoOtherOrgOrMode(t *testing.T) {
	cluster := harness.Start(t)
	api, url := cluster.API(), cluster.Node().URL()
	own := api.CreateEndpoint(cluster.NewReceiver().URL)
	foreign := api.In("rival", "test").CreateEndpoint(cluster.NewReceiver().URL)
	foreignEvent, liveEvent := api.In("rival", "test").Publish("deal.won", `{"id":"deal_1"}`), api.In("acme", "live").Publish("deal.won", `{}`)
	b, portal := enterPortal(t, api, "member"), url+"/portal/@acme/test"

	require.Equal(t, http.StatusOK, b.open(portal+"/endpoints/"+own.ID))
	assert.Equal(t, "Copy", b.text("main button, main .button"))
	assert.Equal(t, http.StatusForbidden, b.navigate(postForm(portal+"/endpoints/"+own.ID+"/status", "status", "paused")))
	assert.Equal(t, "enabled", api.Endpoints()[0].Status)

	for page, status := range map[string]int{
		portal + "/endpoints/new":                     http.StatusForbidden,
		portal + "/keys":                              http.StatusForbidden,
		portal + "/orgs":                              http.StatusForbidden,
		portal + "/endpoints/" + foreign.ID:           http.StatusNotFound,
		portal + "/events/" + foreignEvent.ID:         http.StatusNotFound,
		portal + "/events/" + liveEvent.ID:            http.StatusNotFound,
		url + "/portal/@rival/test/endpoints":         http.StatusUnauthorized,
		url + "/portal/@acme/live/events":             http.StatusUnauthorized,
		url + "/dashboard/@rival/test/endpoints":      http.StatusUnauthorized,
		portal + "/search?q=deal_1":                   http.StatusOK,
		portal + "/search?q=" + foreignEvent.ID:       http.StatusOK,
		portal + "/deliveries?endpoint=" + foreign.ID: http.StatusNotFound,
	} {
		assert.Equal(t, status, b.open(page), page)
		assert.NotContains(t, b.text("body"), "deal.won", page)
		assert.NotContains(t, b.text("body"), foreign.URL, page)
	}
}

func TestADoubleClickIssuesOneKey(t *testing.T) {
	cluster := harness.Start(t)
	api, db, b := cluster.API(), cluster.SQL(), newBrowser(t)
	b.signIn(cluster.Node().URL() + "/dashboard/@acme/test/keys")
	b.press("Issue a key")
	b.press("Member")

	db.Exec(`BEGIN; LOCK hooklog.changes`) // keeps the first request under way
	run(b, chromedp.Evaluate[any](fmt.Sprintf(`new Promise(done => {
		const button = %s;
		button.click();
		setTimeout(() => { button.click(); done(); }, 200);
	})`, control("Issue it")), chromedp.EvalAwaitPromise))
	db.Exec(`COMMIT`)

	b.waitFor("#issued", "sk_test_")
	assert.Len(t, harness.List[harness.Key](api, "/v1/keys"), 1)
}

func TestThePortalWorksInAListedSitesFrameAndThatSiteCannotForgeAForm(t *testing.T) {
	listed, unlisted := otherSite(t), otherSite(t)
	cluster := harness.Start(t, harness.Env{"HOOKLOG_FRAME_ANCESTORS": "https://app.example.com, " + listed + "/"})
	api, b := cluster.API(), newBrowser(t)
	endpoint := api.CreateEndpoint(cluster.NewReceiver().URL)
	page := cluster.Node().URL() + "/portal/@acme/test/endpoints/" + endpoint.ID
	load := func(address string) {
		run(b, chromedp.Evaluate[any](fmt.Sprintf(`new Promise(loaded => Object.assign(document.querySelector("iframe"), {src: %q, onload: () => loaded()}))`,
			address), chromedp.EvalAwaitPromise))
	}
	framed := func() *chromedp.Node { return run(b, chromedp.Nodes(chromedp.CSS("iframe")))[0] }
	logins := func() int {
		return harness.Value[int](cluster.SQL(), `SELECT count(*) FROM hooklog.logins WHERE NOT link`)
	}

	link := portalLink(api, "admin")
	b.open(unlisted)
	load(link)
	tree, err := chromedp.Call(b.ctx, cdppage.GetFrameTree, cdp.Empty{})
	require.NoError(t, err)
	require.Len(t, tree.FrameTree.ChildFrames, 1)
	assert.Equal(t, link, tree.FrameTree.ChildFrames[0].Frame.UnreachableURL)
	assert.Zero(t, logins())

	b.open(listed)
	load(link)
	run(b, chromedp.WaitVisible(chromedp.CSS(".stats"), chromedp.FromNode(framed())))
	load(page)
	run(b, chromedp.Click(chromedp.CSS(`button[value="paused"]`), chromedp.FromNode(framed())))
	harness.WaitFor(t, "the pause", func() bool { return api.Endpoints()[0].Status == "paused" })

	// The cookie goes with this request, so only the check of its origin stops it.
	run(b, chromedp.Evaluate[any](fmt.Sprintf(`fetch(%q, {method: "POST", mode: "no-cors", credentials: "include"}).then(() => null)`, page+"/delete"),
		chromedp.EvalAwaitPromise))
	assert.Len(t, api.Endpoints(), 1)
}
