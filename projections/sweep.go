package projections

import (
	"slices"
	"time"

	"github.com/hooklog/hooklog/domain"
)

// sweepPageSize bounds how long a sweep holds the head lock.
const sweepPageSize = 1000

// Sweep brings the next page of an endpoint's backlog in line with its marks
// and with canceled replays. It returns the event to go on from, or zero when done.
func (tx *Tx) Sweep(number, after domain.Position) (domain.Position, error) {
	endpoint := *tx.Directory.Endpoint(number)
	next, err := tx.sweepPage(&endpoint, after)
	if err == nil && next == 0 {
		tx.Put(&endpoint, Bookkeeping)
	}
	return next, err
}

// sweepPage clears the endpoint's SweepAsked if the page is the last.
func (tx *Tx) sweepPage(endpoint *domain.Endpoint, after domain.Position) (next domain.Position, err error) {
	page := &Want{Endpoint: endpoint.Number, Feed: InOrder, After: Cursor{Event: after}, Limit: sweepPageSize}
	if err := ReadSchedule(tx.ctx, tx.Conn, tx.Now, []*Want{page}); err != nil {
		return 0, err
	}
	var cutOff, waiting []domain.Position
	var canceled []domain.Pair
	for _, owed := range page.Rows {
		switch {
		case owed.Round < endpoint.CutOff:
			cutOff = append(cutOff, owed.Event)
		case tx.Directory.Canceled(owed):
			canceled = append(canceled, owed.Pair)
		case owed.Tries > 0 && owed.LastTry < endpoint.Recovered && owed.Due > tx.Now && !owed.Insisted:
			waiting = append(waiting, owed.Event)
		}
	}
	tx.Step(domain.Abandon, endpoint, cutOff, domain.StepTerms{Reason: endpoint.CutOffReason()})
	tx.Step(domain.Hasten, endpoint, waiting, domain.StepTerms{})
	if err := tx.dropCanceled(endpoint, canceled); err != nil {
		return 0, err
	}
	if len(page.Rows) < sweepPageSize {
		endpoint.SweepAsked = 0
		return 0, nil
	}
	return page.Rows[len(page.Rows)-1].Event, nil
}

// dropCanceled ends what a canceled replay opened. What had been acknowledged
// before is succeeded again; the rest are dead letters, so a later replay finds them.
func (tx *Tx) dropCanceled(endpoint *domain.Endpoint, pairs []domain.Pair) error {
	if len(pairs) == 0 {
		return nil
	}
	deliveries, err := ReadDeliveries(tx.ctx, tx.Conn, pairs...)
	if err != nil {
		return err
	}
	byAcknowledged := map[bool][]domain.Position{}
	for _, delivery := range deliveries {
		byAcknowledged[delivery.Acknowledged] = append(byAcknowledged[delivery.Acknowledged], delivery.Event)
	}
	terms := domain.StepTerms{Reason: domain.ReasonReplayCanceled}
	tx.Step(domain.Withdraw, endpoint, byAcknowledged[true], terms)
	tx.Step(domain.Abandon, endpoint, byAcknowledged[false], terms)
	return nil
}

// Canceled reports whether a replay opened the delivery, and every replay that has asked for it is canceled.
func (d *Directory) Canceled(owed domain.Owed) bool {
	return owed.Replay != 0 && !slices.ContainsFunc(owed.Counted, func(number domain.Position) bool {
		replay := Numbered[*domain.Replay](d, number)
		return replay == nil || replay.Status != domain.ReplayCanceled // nil is newer than this node knows
	})
}

// ReplaySpacing is the pace of the last running replay to have asked for a delivery.
func (d *Directory) ReplaySpacing(owed domain.Owed) time.Duration {
	for _, number := range slices.Backward(owed.Counted) {
		if replay := Numbered[*domain.Replay](d, number); replay != nil && replay.Status == domain.ReplayRunning {
			return replay.Spacing()
		}
	}
	return 0
}
