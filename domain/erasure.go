package domain

// Erasure records that payloads are gone: one event's, or, when an org is
// deleted, those of all its events before the erasure.
type Erasure struct {
	Meta
	Event Position `json:"event,omitempty"` // zero for a whole org
	Done  bool     `json:"done,omitempty"`  // a large org is erased a page at a time
}

// Kind implements Object.
func (*Erasure) Kind() Kind { return KindErasure }

// OrgErasureID is the id of an org's latest erasure. An event's erasure has the event's id.
func OrgErasureID(org string) string { return "org/" + org }
