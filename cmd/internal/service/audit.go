package service

import (
	"context"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// AuditEntry says who changed or replayed what, and when.
type AuditEntry struct {
	ID        string         `json:"id" example:"aud_0001k4nzq8b3c0000000000000"`
	Object    string         `json:"object" enum:"audit_entry"`
	Org       *string        `json:"org" doc:"Null for the catalog, and for keys that span orgs."`
	Livemode  *bool          `json:"livemode" doc:"Null for what spans both modes."`
	Actor     string         `json:"actor" example:"key_01h455vb4pex5vsknk084sn02q" doc:"A key's id, root, system, or who a portal link named."`
	Action    string         `json:"action" example:"webhook_endpoint.secret_rolled"`
	Target    string         `json:"target" example:"whep_01h455vb4pex5vsknk084sn02q"`
	Details   map[string]any `json:"details"`
	CreatedAt string         `json:"created_at" format:"date-time"`
}

func auditView(change *domain.Change) AuditEntry {
	view := AuditEntry{
		ID: domain.AuditID(change.Position), Object: "audit_entry", Org: domain.OrNull(change.Org), Actor: change.Actor,
		Action: string(change.Kind) + "." + change.Action, Target: change.ID, Details: change.Details, CreatedAt: timeOf(change.Position),
	}
	if change.Mode != "" {
		view.Livemode = new(change.Livemode())
	}
	return view
}

// ListAudit returns a page of the audit trail, which is a view of the log's changes.
func (s *Service) ListAudit(ctx context.Context, c Caller, params PageParams) (list List[AuditEntry], err error) {
	if err := s.beginRead(ctx, c, domain.MayRead); err != nil {
		return list, err
	}
	beyond, ok := domain.ParseAuditID(params.StartingAfter)
	if !ok && params.StartingAfter != "" {
		return list, domain.Within("starting_after", domain.NotFound("audit entry", params.StartingAfter))
	}
	changes, more, err := projections.ListAudit(ctx, s.reads(), c.Scope, s.historyStart(c), beyond, params.page())
	return newList(changes, more, auditView), err
}
