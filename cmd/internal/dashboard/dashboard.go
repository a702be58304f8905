// Package dashboard is the browser's way into the service. One set of pages
// serves the operator, under /dashboard, and their customers, under /portal.
//
// A page's address holds its org and mode, as in /portal/@acme/live/events. The
// operator's pages that span orgs have "all" for the org.
package dashboard

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/cmd/internal/api"
	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// Config is what the pages need.
type Config struct {
	Service        *service.Service
	Log            zerolog.Logger
	PublicURL      string
	FrameAncestors Origins
}

type dashboard struct {
	Config
	stopping  context.Context
	root      string // the public URL's path, which a proxy in front strips
	https     bool
	routes    *http.ServeMux
	forgery   *http.CrossOriginProtection
	reference func() []referenceSection
}

// Mount adds the pages to the API's router. Live tails end when stopping does.
func Mount(stopping context.Context, a *api.API, config Config) {
	public, _ := url.Parse(config.PublicURL) // the settings have been checked
	d := &dashboard{
		Config: config, stopping: stopping, root: public.Path, https: public.Scheme == "https",
		routes: http.NewServeMux(), forgery: http.NewCrossOriginProtection(), reference: lazyReference(a.OpenAPI()),
	}
	_ = d.forgery.AddTrustedOrigin(public.Scheme + "://" + public.Host) // for a proxy that changes Host
	d.addOpenRoutes()
	d.addPages()
	for _, area := range []string{service.DashboardPath, service.PortalPath} {
		a.Router.Path(area).Handler(d)
		a.Router.PathPrefix(area + "/").Handler(d)
	}
	a.Router.Methods(http.MethodGet).Path("/").Handler(http.RedirectHandler(d.root+service.DashboardPath, http.StatusSeeOther))
}

func (d *dashboard) addOpenRoutes() {
	d.routes.HandleFunc("GET /{area}/assets/{name}", serveAsset) // under both, since a proxy may expose only one
	d.open("GET /dashboard", (*visit).home)
	d.open("GET /dashboard/{$}", (*visit).home)
	d.open("POST /dashboard/sign-in", (*visit).signIn)
	d.open("GET /{area}/enter", (*visit).showLink)
	d.open("POST /{area}/enter", (*visit).useLink)
	d.open("/", func(v *visit) error { return domain.NotFound("page", v.r.URL.Path) })
}

// addPages names what a page takes beyond what the service itself requires of each call.
func (d *dashboard) addPages() {
	const read, manage, own = domain.MayRead, domain.MayManage, domain.MayOwn
	d.page("GET /overview", read, (*visit).overview)
	d.page("GET /search", read, (*visit).search)
	d.page("POST /sign-out", read, (*visit).signOut)

	d.page("GET /endpoints", read, (*visit).listEndpoints)
	d.page("GET /endpoints/new", manage, (*visit).newEndpoint)
	d.page("POST /endpoints/new", manage, (*visit).createEndpoint)
	d.page("GET /endpoints/{id}", read, (*visit).showEndpoint)
	d.page("GET /endpoints/{id}/edit", manage, (*visit).editEndpoint)
	d.page("POST /endpoints/{id}/edit", manage, (*visit).updateEndpoint)
	d.page("POST /endpoints/{id}/status", manage, (*visit).setEndpointStatus)
	d.page("POST /endpoints/{id}/test", manage, (*visit).testEndpoint)
	d.page("POST /endpoints/{id}/roll", manage, (*visit).rollSecret)
	d.page("POST /endpoints/{id}/delete", manage, (*visit).deleteEndpoint)

	d.page("GET /events", read, (*visit).listEvents)
	d.page("GET /events/tail", read, (*visit).tailEvents)
	d.page("GET /events/{id}", read, (*visit).showEvent)
	d.page("GET /events/{id}/json", read, (*visit).rawEvent)
	d.page("POST /events/{id}/resend", manage, (*visit).resendEvent)
	d.page("POST /events/{id}/erase", own, (*visit).eraseEvent)

	d.page("GET /deliveries", read, (*visit).listDeliveries)
	d.page("GET /deliveries/{id}", read, (*visit).showDelivery)
	d.page("POST /deliveries/{id}/resend", manage, (*visit).resendDelivery)
	d.page("POST /deliveries/{id}/skip", manage, (*visit).skipDelivery)

	d.page("GET /replays", read, (*visit).listReplays)
	d.page("GET /replays/new", manage, (*visit).newReplay)
	d.page("POST /replays/new", manage, (*visit).startReplay)
	d.page("GET /replays/{id}", read, (*visit).showReplay)
	d.page("POST /replays/{id}/cancel", manage, (*visit).cancelReplay)

	d.page("GET /catalog", read, (*visit).listEventTypes)
	d.page("GET /catalog/{id}", read, (*visit).showEventType)
	d.page("GET /audit", read, (*visit).listAudit)
	d.page("GET /reference", read, (*visit).showReference)

	d.page("GET /orgs", own, (*visit).listOrgs)
	d.page("GET /orgs/enter", own, (*visit).enterOrg)
	d.page("GET /settings", own, (*visit).showOrg)
	d.page("POST /settings", own, (*visit).saveOrg)
	d.page("POST /settings/portal-link", own, (*visit).createPortalLink)
	d.page("POST /settings/delete", own, (*visit).deleteOrg)
	d.page("GET /keys", own, (*visit).listKeys)
	d.page("POST /keys", own, (*visit).createKey)
	d.page("POST /keys/{id}/revoke", own, (*visit).revokeKey)
}

// page adds a route within an org and a mode, for those who are signed in to it.
func (d *dashboard) page(pattern string, permission domain.Permission, serve func(*visit) error) {
	method, path, _ := strings.Cut(pattern, " ")
	section, _, _ := strings.Cut(path[1:], "/")
	d.open(method+" /{area}/{org}/{mode}"+path, func(v *visit) error {
		v.Section = section
		if err := v.admit(permission); err != nil {
			return err
		}
		return serve(v)
	})
}

// open adds a route that takes no login.
func (d *dashboard) open(pattern string, serve func(*visit) error) {
	d.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v := &visit{dashboard: d, w: w, r: r, ctx: r.Context(), Portal: inPortal(r), Form: r.URL.Query()}
		var err error
		if d.forgery.Check(r) != nil {
			err = domain.Refuse(domain.Forbidden, "cross_origin", "", "this form was sent from another site, so nothing was changed")
		} else {
			err = serve(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

func inPortal(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, service.PortalPath) }

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors "

func (d *dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ancestors := "'none'"
	if inPortal(r) && len(d.FrameAncestors) > 0 {
		ancestors = strings.Join(d.FrameAncestors, " ")
	}
	w.Header().Set("Content-Security-Policy", contentPolicy+ancestors)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	d.routes.ServeHTTP(w, r)
}
