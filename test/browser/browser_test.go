// Package browser tests the dashboard and the portal in real Chromium.
package browser

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// browser is one tab of a Chromium of its own.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	for _, name := range []string{os.Getenv("HOOKLOG_TEST_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("this test needs Chromium: install it, or name it in HOOKLOG_TEST_CHROMIUM")
	return ""
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU,
		chromedp.WindowSize(1280, 900), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-site-isolation-trials", true), // or another site's frame is in a process that this tab cannot see into
		chromedp.Flag("test-third-party-cookie-phaseout", true))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stopAllocator)
	t.Cleanup(stop)
	require.NoError(t, chromedp.Do(ctx))
	return &browser{t, ctx}
}

// enterPortal follows a new link to the portal of the client's org and mode.
func enterPortal(t *testing.T, api *harness.Client, role string) *browser {
	t.Helper()
	b := newBrowser(t)
	b.enter(portalLink(api, role))
	return b
}

func portalLink(api *harness.Client, role string) string {
	response := api.Post("/v1/portal_links", harness.Object{"role": role, "actor": "user_42"}).Expect(http.StatusCreated)
	return harness.Decode[struct{ URL string }](response).URL
}

// enter opens a one-time link, whose page moves on by itself.
func (b *browser) enter(link string) {
	b.t.Helper()
	run(b, chromedp.Evaluate[any](fmt.Sprintf("location = %q", link)))
	b.waitFor("h1", "Overview")
}

func (b *browser) signIn(page string) {
	b.t.Helper()
	require.Equal(b.t, http.StatusUnauthorized, b.open(page))
	b.fill("key", harness.RootKey)
	require.Equal(b.t, http.StatusOK, b.follow("Sign in"))
}

func try[T any](b *browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := try(b, action)
	require.NoError(b.t, err)
	return result
}

// navigate does something that loads a page, and returns that page's status.
func (b *browser) navigate(action chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, action)
	require.NoError(b.t, err)
	return int(response.Status)
}

func (b *browser) open(url string) int {
	b.t.Helper()
	return b.navigate(chromedp.Navigate(url))
}

// control is the last visible thing to press whose text starts with a label. Dialogs come last in a page.
func control(label string) chromedp.JSPath {
	return chromedp.JSPath(fmt.Sprintf(`[...document.querySelectorAll("a, button, summary, label")]
		.findLast(e => e.checkVisibility() && e.textContent.trim().startsWith(%q))`, label))
}

// press clicks a control that stays on the page.
func (b *browser) press(label string) {
	b.t.Helper()
	run(b, chromedp.Click(control(label)))
}

// follow clicks a control that leads to a page.
func (b *browser) follow(label string) int {
	b.t.Helper()
	return b.navigate(chromedp.Click(control(label)))
}

func (b *browser) fill(name, text string) {
	b.t.Helper()
	field := fmt.Sprintf("[name=%q]", name)
	run(b, chromedp.Evaluate[any](fmt.Sprintf("document.querySelector(%q).value = ''", field)))
	run(b, chromedp.SendKeys(chromedp.CSS(field), text))
}

func (b *browser) search(id string) {
	b.t.Helper()
	b.fill("q", id)
	require.Equal(b.t, http.StatusOK, b.navigate(chromedp.KeyEvent("\r")))
}

func textOf(selector string) chromedp.Action[string] {
	return chromedp.Evaluate[string](fmt.Sprintf(
		`document.readyState === "complete" ? [...document.querySelectorAll(%q)].map(e => e.innerText).join("\n") : ""`, selector))
}

// text is what the user sees of the elements that match.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return run(b, textOf(selector))
}

func (b *browser) waitFor(selector, text string) {
	b.t.Helper()
	harness.WaitFor(b.t, fmt.Sprintf("%q in %s", text, selector), func() bool {
		shown, _ := try(b, textOf(selector)) // fails while a page is loading
		return strings.Contains(shown, text)
	})
}

func (b *browser) location() string {
	b.t.Helper()
	return run(b, chromedp.Location())
}
