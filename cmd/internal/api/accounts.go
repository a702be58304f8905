package api

import (
	"context"
	"net/http"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

func (a *API) accountRoutes() {
	handle(a, route{"GET /v1/orgs", "listOrgs", "Orgs", "List orgs", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *service.PageParams) (service.List[service.Org], error) {
			return a.service.ListOrgs(ctx, c, *in)
		})
	handle(a, route{"GET /v1/orgs/{id}", "getOrg", "Orgs", "Fetch an org", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Org, error) {
			return a.service.GetOrg(ctx, c, in.ID)
		})
	handle(a, route{"PUT /v1/orgs/{id}", "putOrg", "Orgs", "Create an org, or replace its settings", domain.MayOwn, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *onID[service.OrgParams]) (service.Org, error) {
			return a.service.PutOrg(ctx, c, in.ID, in.Body)
		})
	handle(a, route{"DELETE /v1/orgs/{id}", "deleteOrg", "Orgs", "Delete an org", domain.MayOperate, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Deleted, error) {
			return a.service.DeleteOrg(ctx, c, in.ID)
		})
	handle(a, route{"POST /v1/keys", "createKey", "Keys", "Issue a key", domain.MayOwn, http.StatusCreated},
		func(ctx context.Context, c service.Caller, in *struct{ Body service.KeyParams }) (service.Key, error) {
			return a.service.CreateKey(ctx, c, in.Body)
		})
	handle(a, route{"GET /v1/keys", "listKeys", "Keys", "List keys", domain.MayOwn, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *service.PageParams) (service.List[service.Key], error) {
			return a.service.ListKeys(ctx, c, *in)
		})
	handle(a, route{"DELETE /v1/keys/{id}", "revokeKey", "Keys", "Revoke a key", domain.MayOwn, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Deleted, error) {
			return a.service.RevokeKey(ctx, c, in.ID)
		})
	handle(a, route{"GET /v1/audit_entries", "listAuditEntries", "Audit", "List who changed or replayed what", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *service.PageParams) (service.List[service.AuditEntry], error) {
			return a.service.ListAudit(ctx, c, *in)
		})
}
