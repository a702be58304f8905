package projections

import (
	"github.com/hooklog/hooklog/domain"
)

// DeleteOrg ends an org and all that it has, and returns its endpoints. Their
// backlogs are left to the sweeper, since there may be many.
func (tx *Tx) DeleteOrg(org domain.Org, actor string) []*domain.Endpoint {
	audit := domain.Audit{Actor: actor, Action: "deleted"}
	endpoints := Select(tx.Directory, heldBy[*domain.Endpoint](org))
	for _, before := range endpoints {
		endpoint := *before
		endpoint.Deleted, endpoint.Sealed = true, nil
		endpoint.Follow(before, tx.Next())
		tx.Put(&endpoint, audit)
	}
	for _, key := range Select(tx.Directory, heldBy[*domain.Key](org)) {
		key = new(*key)
		key.Deleted = true
		tx.Put(key, audit)
	}
	for _, replay := range Select(tx.Directory, heldBy[*domain.Replay](org)) {
		replay = new(*replay)
		replay.Deleted, replay.Status = true, domain.ReplayCanceled
		tx.Put(replay, Bookkeeping)
	}
	for _, notice := range Select(tx.Directory, heldBy[*domain.Notice](org)) {
		notice = new(*notice)
		notice.Deleted = true
		tx.Put(notice, Bookkeeping)
	}
	tx.beginOrgErasure(org.ID)
	org.Deleted, org.Name, org.AdminEmails, org.TestAdminEmails = true, "", nil, nil
	tx.Put(&org, audit)
	tx.DestroyDataKey(&org)
	tx.Batch.Queue(`DELETE FROM hooklog.logins WHERE org = $1`, org.ID)
	return endpoints
}

// HistoryStart is the first position that is an org's own, or zero for any. An id
// can pass from a deleted org to another customer, who must not inherit its history.
func (d *Directory) HistoryStart(id string) domain.Position {
	switch org := Find[*domain.Org](d, id); {
	case org != nil && org.Deleted: // the new org has not had its first use
		return org.Updated + 1
	case org != nil && org.Successor:
		return org.Number
	default:
		return 0
	}
}

func heldBy[T domain.Object](org domain.Org) func(T) bool {
	return func(object T) bool { return object.Base().Org == org.ID && !object.Base().Deleted }
}
