package projections

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// Outcome is what a dispatcher did with a delivery: an attempt, or else a verdict without one.
type Outcome struct {
	domain.Pair
	EventID, EventType string
	Attempt            *domain.Attempt
	Verdict            Verdict
	Attempts           int // before this one
}

// Verdict ends a delivery that was not sent, because of the endpoint's filter for one.
type Verdict struct {
	Kind           domain.StepKind
	Reason, Detail string
}

type recording struct {
	outcomes []Outcome
	again    bool
}

// Record appends outcomes. It fills in each attempt's position and whether its
// failure is stale. After a failure that may have committed, pass again.
func (l *Ledger) Record(outcomes []Outcome, again bool) error {
	return l.submit(&submission{ctx: context.Background(), facts: len(outcomes), record: &recording{outcomes, again}})
}

func (tx *Tx) record(r *recording) error {
	outcomes := r.outcomes
	if r.again {
		var err error
		if outcomes, err = tx.unrecorded(outcomes); err != nil {
			return err
		}
	}
	if err := tx.fence(outcomes); err != nil {
		return err
	}

	type verdictOn struct {
		Verdict
		endpoint domain.Position
	}
	verdicts := map[verdictOn][]domain.Position{}
	for _, outcome := range outcomes {
		if tx.Directory.Endpoint(outcome.Endpoint) == nil { // the database was restored to before the endpoint
			continue
		}
		attempt := outcome.Attempt
		if attempt == nil {
			on := verdictOn{outcome.Verdict, outcome.Endpoint}
			verdicts[on] = append(verdicts[on], outcome.Event)
			if err := tx.reportFilterError(outcome); err != nil {
				return err
			}
			continue
		}
		if len(attempt.ResponseBody) > 0 && tx.Directory.Erased(attempt.Org, attempt.Event) {
			attempt.ResponseBody = nil // it may echo a payload that was erased while it was on its way
		}
		attempt.Position = tx.Next()
		tx.facts.Attempts = append(tx.facts.Attempts, attempt)
		if err := tx.reportDeadLetter(outcome); err != nil {
			return err
		}
	}
	for on, events := range verdicts {
		tx.Step(on.Kind, tx.Directory.Endpoint(on.endpoint), events, domain.StepTerms{Reason: on.Reason, Detail: on.Detail})
	}
	return nil
}

// fence marks as stale each failure whose node has lost its leases or whose round is over.
func (tx *Tx) fence(outcomes []Outcome) error {
	var failed []*domain.Attempt
	for _, outcome := range outcomes {
		if outcome.Attempt != nil && outcome.Attempt.Failure != nil {
			failed = append(failed, outcome.Attempt)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	rows, err := tx.query(`
		SELECT NOT (lease = ANY (ARRAY(SELECT id FROM hooklog.nodes)))
		       OR (SELECT round FROM hooklog.schedule s WHERE (s.endpoint, s.event) = (a.endpoint, a.event)) IS DISTINCT FROM round
		FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[]) WITH ORDINALITY AS a (endpoint, event, round, lease, n)
		ORDER BY n`,
		store.Column(failed, func(a *domain.Attempt) domain.Position { return a.Endpoint }),
		store.Column(failed, func(a *domain.Attempt) domain.Position { return a.Event }),
		store.Column(failed, func(a *domain.Attempt) domain.Position { return a.Round }),
		store.Column(failed, func(a *domain.Attempt) int64 { return a.Failure.Lease }))
	if err != nil {
		return err
	}
	stale, err := pgx.CollectRows(rows, pgx.RowTo[bool])
	if err != nil {
		return fmt.Errorf("check leases and rounds: %w", err)
	}
	for i, attempt := range failed {
		attempt.Failure.Stale = stale[i]
	}
	return nil
}

// unrecorded drops the attempts that an earlier try did commit. Verdicts are harmless twice.
func (tx *Tx) unrecorded(outcomes []Outcome) ([]Outcome, error) {
	var tried []domain.Position
	for _, outcome := range outcomes {
		if outcome.Attempt != nil {
			tried = append(tried, outcome.Attempt.Position)
		}
	}
	rows, err := tx.query(store.Attempts.Select(`WHERE position = ANY($1)`), tried)
	if err != nil {
		return nil, err
	}
	stored, err := pgx.CollectRows(rows, store.Attempts.Scan)
	if err != nil {
		return nil, fmt.Errorf("look for recorded attempts: %w", err)
	}
	began := make(map[domain.Pair]time.Time, len(stored))
	for _, attempt := range stored {
		began[attempt.Pair] = attempt.At
	}
	return slices.DeleteFunc(slices.Clone(outcomes), func(o Outcome) bool {
		return o.Attempt != nil && o.Attempt.At.Equal(began[o.Pair])
	}), nil
}

func (tx *Tx) reportDeadLetter(outcome Outcome) error {
	attempt, failure := outcome.Attempt, outcome.Attempt.Failure
	if failure == nil || failure.Stale || failure.Reason == "" {
		return nil
	}
	return tx.reportFailure(outcome, domain.DeliveryReport{
		FailureReason: failure.Reason, AttemptCount: attempt.Number,
		LastResponseStatus: domain.OrNull(attempt.ResponseStatus), LastError: domain.OrNull(failure.Error),
	})
}

// reportFilterError tells of the one verdict that nobody asked for.
func (tx *Tx) reportFilterError(outcome Outcome) error {
	if outcome.Verdict.Reason != domain.ReasonFilterError {
		return nil
	}
	return tx.reportFailure(outcome, domain.DeliveryReport{
		FailureReason: domain.ReasonFilterError, AttemptCount: outcome.Attempts, LastError: &outcome.Verdict.Detail,
	})
}

// reportFailure raises webhook_delivery.failed, except for Hooklog's own events, which would feed on each other.
func (tx *Tx) reportFailure(outcome Outcome, report domain.DeliveryReport) error {
	if domain.IsOwnType(outcome.EventType) {
		return nil
	}
	endpoint := tx.Directory.Endpoint(outcome.Endpoint)
	report.ID, report.Object, report.Endpoint = outcome.ID(), domain.KindDelivery, endpoint.ID
	report.Event, report.EventType = outcome.EventID, outcome.EventType
	return tx.raise(endpoint.Scope, domain.DeliveryFailedType, endpoint.Number, report)
}
