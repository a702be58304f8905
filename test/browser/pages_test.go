package browser

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// hostile would add an element to a page that failed to escape it, whether in text or in an attribute.
const hostile = `"'></pre></textarea></title><img class=injected src=x onerror=alert(1)>`

// populate puts hostile text wherever users can, and returns each page with whether it shows some.
func populate(t *testing.T, cluster *harness.Cluster) map[string]bool {
	api, object := cluster.API(), fmt.Sprintf(`{"id":%q,%[1]q:1}`, hostile)
	put := func(path string, body harness.Object) { api.Do(http.MethodPut, path, body).Expect(http.StatusOK) }
	put("/v1/orgs/acme", harness.Object{"name": hostile})
	put("/v1/event_types/invoice.paid", harness.Object{"description": hostile, "change_note": hostile, "example": harness.Object{"id": hostile}})
	api.Post("/v1/keys", harness.Object{"org": "acme", "mode": "test", "role": "admin", "name": hostile}).Expect(http.StatusCreated)
	endpoint := api.CreateEndpoint(cluster.NewReceiver(harness.Body(http.StatusBadRequest, hostile)).URL+`/?"><img/class=injected>`,
		harness.Object{"description": hostile, "filter": fmt.Sprintf("type != %q", hostile), "signing": "ed25519"})
	api.CreateEndpoint(cluster.NewReceiver(harness.Status(http.StatusGone)).URL)
	event := api.Publish("invoice.paid", object)
	delivery := api.WaitForOutcome(event, endpoint)
	api.WaitUntilSettled()
	replay := harness.Decode[struct{ ID string }](api.Post("/v1/replays", harness.Object{"since": 0, "types": []string{"none"}}).Expect(http.StatusAccepted))
	harness.WaitFor(t, "the replay to complete", func() bool {
		return harness.Decode[struct{ Status string }](api.Get("/v1/replays/"+replay.ID)).Status == "completed"
	})
	return map[string]bool{
		"overview": false, "endpoints": true, "endpoints/" + endpoint.ID: true, "endpoints/" + endpoint.ID + "/edit": true,
		"events": true, "events/" + event.ID: true, "deliveries": false, "deliveries/" + delivery.ID: true,
		"replays": false, "replays/new": false, "replays/" + replay.ID: false, "catalog": true, "catalog/invoice.paid": true,
		"audit": true, "reference": false, "orgs": true, "keys": true, "settings": false, "search?q=<img class=injected src=x>": true,
	}
}

// The rules of contrast and size are the only ones that the width and the colours can change.
const axeScript = `axe.run(document, %s).then(result => result.violations
	.filter(v => ["serious", "critical"].includes(v.impact))
	.map(v => v.id + ": " + v.nodes.map(n => n.html).slice(0, 3).join(" ")))`

func TestEveryPageShowsHostileTextAsTextFitsAPhoneAndPassesAxe(t *testing.T) {
	axe, err := os.ReadFile(filepath.Join(harness.NPMPackage(t, "axe-core", "4.14.1"), "axe.min.js"))
	require.NoError(t, err)
	cluster := harness.Start(t)
	pages, b, base := populate(t, cluster), newBrowser(t), cluster.Node().URL()+"/dashboard"
	look := func(width int64, scheme, rules, page string) {
		run(b, chromedp.EmulateViewport(width, 800))
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		require.NoError(t, err)
		assert.Empty(t, run(b, chromedp.Evaluate[[]string](fmt.Sprintf(axeScript, rules), chromedp.EvalAwaitPromise)), "%s, %s", page, scheme)
		assert.LessOrEqual(t, run(b, chromedp.Evaluate[int64]("document.documentElement.scrollWidth")), width, page)
	}
	check := func(page string) {
		run(b, chromedp.Evaluate[chromedp.Void](string(axe)))
		look(1280, "light", "{}", page)
		look(375, "dark", `{runOnly: ["color-contrast", "target-size", "scrollable-region-focusable"]}`, page)
	}

	b.open(base)
	check("sign in")
	b.signIn(base)
	check("the empty overview of all orgs")
	for page, showsHostile := range pages {
		require.Equal(t, http.StatusOK, b.open(base+"/@acme/test/"+page), page)
		assert.Zero(t, run(b, chromedp.Evaluate[int](`document.querySelectorAll(".injected").length`)), page)
		if showsHostile {
			assert.Contains(t, b.text("main"), "<img class=injected src=x", page)
		}
		check(page)
	}
}

func TestTheKeyboardAloneReachesTheContentAndTheSearch(t *testing.T) {
	cluster := harness.Start(t)
	event, b := cluster.API().Publish("invoice.paid", `{}`), enterPortal(t, cluster.API(), "admin")

	run(b, chromedp.KeyEvent("\t"))
	assert.Equal(t, "Skip to content", b.text(":focus"))
	run(b, chromedp.KeyEvent("\r\t\t\t\t\t")) // past the four time ranges
	assert.Equal(t, "Add an endpoint", b.text(":focus"))
	// KeyEvent would send the character apart from its keydown, and so type it even though the page has taken the key.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kb.KeyDown, Key: "/", Text: "/"})
	require.NoError(t, err)
	b.navigate(chromedp.KeyEvent(event.ID + "\r"))
	assert.Equal(t, "invoice.paid", b.text("h1"))
}
