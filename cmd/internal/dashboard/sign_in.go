package dashboard

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

const cookieName = "hooklog_login"

func (v *visit) home() error { return v.redirect(v.At("", domain.Live) + "/overview") }

func (v *visit) signIn() error {
	return v.begin(func() (service.Login, error) { return v.Service.SignIn(v.ctx, v.field("key")) })
}

// showLink leaves the link unused, since previews and prefetches fetch it too. The page then posts it.
func (v *visit) showLink() error { return v.render("enter", nil) }

func (v *visit) useLink() error {
	return v.begin(func() (service.Login, error) { return v.Service.UseLink(v.ctx, v.field("token")) })
}

// begin gives the browser the login that its form earns.
func (v *visit) begin(earn func() (service.Login, error)) (err error) {
	if err := v.readForm(); err != nil {
		return err
	}
	if v.login, err = earn(); err != nil {
		return err
	}
	v.Portal = v.login.Role != domain.Root
	v.setCookie(v.login.Token, int(v.login.Expires.Sub(v.Service.Ledger.Store.Now().Time())/time.Second))
	if v.Portal {
		return v.redirect(v.At(v.login.Org, v.login.Mode) + "/overview")
	}
	return v.redirect(v.returnTo())
}

// returnTo is the page that the operator asked for before signing in. It never leads out of the dashboard.
func (v *visit) returnTo() string {
	wanted, err := url.Parse(v.field("next"))
	if v.r.Method == http.MethodGet {
		wanted, err = &url.URL{Path: v.root + v.r.URL.Path, RawQuery: v.r.URL.RawQuery}, nil
	}
	if err != nil || !strings.HasPrefix(path.Clean(wanted.Path), v.Area()+"/") {
		return v.Area()
	}
	return (&url.URL{Path: path.Clean(wanted.Path), RawQuery: wanted.RawQuery}).String()
}

func (v *visit) signOut() error {
	if err := v.Service.SignOut(v.ctx, v.login); err != nil {
		return err
	}
	v.setCookie("", -1)
	return v.redirect(v.Base() + "/overview")
}

// setCookie keeps a portal's cookie to its org and mode, so that one browser can have several open.
func (v *visit) setCookie(token string, maxAge int) {
	cookie := &http.Cookie{
		Name: cookieName, Value: token, Path: v.Area(), MaxAge: maxAge,
		HttpOnly: true, Secure: v.https, SameSite: http.SameSiteLaxMode,
	}
	if v.Portal {
		cookie.Path = v.At(v.login.Org, v.login.Mode)
	}
	if v.Portal && len(v.FrameAncestors) > 0 { // the only kind that browsers keep inside another site's frame
		cookie.SameSite, cookie.Secure, cookie.Partitioned = http.SameSiteNoneMode, true, true
	}
	http.SetCookie(v.w, cookie)
}
