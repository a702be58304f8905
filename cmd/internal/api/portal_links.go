package api

import (
	"context"
	"net/http"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

func (a *API) portalRoutes() {
	handle(a, route{"POST /v1/portal_links", "createPortalLink", "Portal", "Make a one-time link to an org's portal", domain.MayRead, http.StatusCreated},
		func(ctx context.Context, c service.Caller, in *struct{ Body service.PortalLinkParams }) (service.PortalLink, error) {
			return a.service.CreatePortalLink(ctx, c, in.Body)
		})
}
