package projections

import (
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// loadSequences learns the last sequence of each draft's scope: from memory, or
// else from the newest entry of an index, which stays fast under an old snapshot.
func (tx *Tx) loadSequences(drafts ...*domain.Draft) error {
	var unknown []domain.Scope
	tx.ledger.mu.Lock()
	for _, draft := range drafts {
		if _, loaded := tx.sequences[draft.Scope]; !loaded {
			last, known := tx.ledger.sequences[draft.Scope]
			if tx.sequences[draft.Scope] = last; !known {
				unknown = append(unknown, draft.Scope)
			}
		}
	}
	tx.ledger.mu.Unlock()
	if len(unknown) == 0 {
		return nil
	}

	rows, err := tx.query(`
		SELECT org, mode, coalesce((SELECT sequence FROM hooklog.events e WHERE (e.org, e.mode) = (scope.org, scope.mode)
		                            ORDER BY position + 0 DESC LIMIT 1), 0)
		FROM unnest($1::text[], $2::text[]) AS scope (org, mode)`,
		store.Column(unknown, func(s domain.Scope) string { return s.Org }),
		store.Column(unknown, func(s domain.Scope) string { return s.Mode }))
	if err != nil {
		return err
	}
	var scope domain.Scope
	var last int64
	_, err = pgx.ForEachRow(rows, []any{&scope.Org, &scope.Mode, &last}, func() error {
		if org := Find[*domain.Org](tx.Directory, scope.Org); org != nil {
			last = max(last, org.Sequences[scope.Mode])
		}
		tx.sequences[scope] = last
		return nil
	})
	if err != nil {
		return fmt.Errorf("read sequences: %w", err)
	}
	return nil
}

// addEvent appends a draft whose sequence is loaded, and decides who is owed it.
func (tx *Tx) addEvent(draft domain.Draft) *domain.Event {
	tx.ensureOrg(draft.Org)
	if draft.Version == "" {
		if entry := tx.Directory.EventType(draft.Type); entry != nil {
			draft.Version = entry.Current().Version
		}
	}
	tx.sequences[draft.Scope]++
	event := draft.Event(tx.Next(), tx.sequences[draft.Scope])
	for _, endpoint := range tx.endpoints(draft.Scope) {
		if endpoint.Gathers() && endpoint.Wants(event) {
			event.Endpoints = append(event.Endpoints, endpoint.Number)
		}
	}
	tx.facts.Events = append(tx.facts.Events, event)
	return event
}

// raise appends one of Hooklog's own events, in the transaction of what it reports.
func (tx *Tx) raise(scope domain.Scope, eventType string, about domain.Position, report any) error {
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	draft := domain.NewOwnDraft(scope, eventType, about, data)
	if err := tx.loadSequences(&draft); err != nil {
		return err
	}
	tx.addEvent(draft)
	return nil
}
