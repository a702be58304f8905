package projections

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// Tx gathers the facts of one append. No other append can commit while it is
// open, so what it reads stays true. The Directory and queries show the state
// before it, not the facts that it has added.
type Tx struct {
	*store.Append
	Directory *Directory

	ctx       context.Context
	ledger    *Ledger
	facts     domain.Facts
	objects   []domain.Object
	newOrgs   map[string]bool
	sequences map[domain.Scope]int64
	claims    claims
}

func newTx(ctx context.Context, l *Ledger, a *store.Append) *Tx {
	return &Tx{
		Append: a, Directory: l.Directory, ctx: ctx, ledger: l,
		newOrgs: map[string]bool{}, sequences: map[domain.Scope]int64{}, claims: claims{},
	}
}

// Context bounds the transaction's queries.
func (tx *Tx) Context() context.Context { return tx.ctx }

// query reads within the transaction, or asks for it to be run again under the head lock.
func (tx *Tx) query(sql string, args ...any) (pgx.Rows, error) {
	if tx.Conn == nil {
		return nil, store.ErrNeedsLock
	}
	return tx.Conn.Query(tx.ctx, sql, args...)
}

// Put appends an object's new state, and takes ownership of the object. A new one gets its number here.
func (tx *Tx) Put(object domain.Object, audit domain.Audit) {
	meta := object.Base()
	if object.Kind() == domain.KindOrg {
		tx.newOrgs[meta.ID] = true
	} else if meta.Number == 0 && meta.Org != "" {
		tx.ensureOrg(meta.Org)
	}
	change := tx.Note(object.Kind(), meta.ID, meta.Scope, audit)
	if meta.Updated = change.Position; meta.Number == 0 {
		meta.Number = change.Position
	}
	change.State, _ = json.Marshal(object) // objects hold nothing that JSON cannot
	tx.objects = append(tx.objects, object)
}

// Note appends an act that changes no object, for the audit trail.
func (tx *Tx) Note(kind domain.Kind, id string, scope domain.Scope, audit domain.Audit) *domain.Change {
	change := &domain.Change{Position: tx.Next(), Scope: scope, Kind: kind, ID: id, Audit: audit}
	tx.facts.Changes = append(tx.facts.Changes, change)
	return change
}

// Bookkeeping is the Audit of a change that the trail leaves out.
var Bookkeeping = domain.Audit{Actor: domain.SystemActor}

// ensureOrg makes an org exist from its first use.
func (tx *Tx) ensureOrg(id string) {
	known := Find[*domain.Org](tx.Directory, id)
	if (known == nil || known.Deleted) && !tx.newOrgs[id] {
		tx.Put(domain.NewOrg(id, known), Bookkeeping)
	}
}

// Step appends a step for some of an endpoint's deliveries, if there are any.
func (tx *Tx) Step(kind domain.StepKind, endpoint *domain.Endpoint, events []domain.Position, terms domain.StepTerms) {
	if len(events) > 0 {
		tx.facts.Steps = append(tx.facts.Steps, &domain.Step{
			Position: tx.Next(), Scope: endpoint.Scope, Kind: kind, Endpoint: endpoint.Number, Events: events, StepTerms: terms,
		})
	}
}

// endpoints lists a scope's endpoints as this transaction has left them so far.
func (tx *Tx) endpoints(scope domain.Scope) []*domain.Endpoint {
	endpoints := tx.Directory.Endpoints(scope)
	for _, object := range tx.objects {
		if endpoint, ok := object.(*domain.Endpoint); ok && endpoint.Scope == scope {
			endpoints = withEndpoint(slices.Clone(endpoints), endpoint)
		}
	}
	return endpoints
}

func (tx *Tx) write() {
	tx.Write(&tx.facts)
	fold{batch: tx.Batch}.facts(&tx.facts)
	tx.claims.write(tx)
}
