package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// replayPage is a stretch of a replay's range. It is read without the head
// lock, so that all that is left to do under it is to look for what has changed.
type replayPage struct {
	replay *domain.Replay
	events []*domain.Event
	last   bool            // no more follow
	seen   domain.Position // it reflects the log at least this far
	taken  map[domain.Pair]*Delivery
}

// readReplayPage finds what a replay takes of about so many pairs, after an event.
func (l *Ledger) readReplayPage(ctx context.Context, replay *domain.Replay, after domain.Position, pairs int) (*replayPage, error) {
	filter := EventFilter{Scope: replay.Scope, Types: replay.Types, Since: replay.Since, Until: replay.Until, Before: replay.Number}
	events, more, err := ListEventHeaders(ctx, l.Store.Reads, filter, after, Page{Limit: max(1, pairs/max(1, len(replay.Targets))), Ascending: true})
	p := &replayPage{replay: replay, events: events, last: !more || len(replay.Targets) == 0, seen: l.Position(), taken: map[domain.Pair]*Delivery{}}
	if err != nil || len(events) == 0 {
		return p, err
	}
	standings, err := p.readStandings(ctx, l.Store.Reads)
	for _, number := range replay.Targets {
		endpoint := l.Directory.Endpoint(number)
		for _, event := range events {
			pair := domain.Pair{Event: event.Position, Endpoint: number}
			delivery := Delivery{Pair: pair, Size: event.Size, Standing: standings[pair].Standing, Round: standings[pair].round}
			if p.takes(l.Directory, event, endpoint, &delivery) {
				p.taken[pair] = new(delivery)
			}
		}
	}
	return p, err
}

func (p *replayPage) takes(directory *Directory, event *domain.Event, endpoint *domain.Endpoint, delivery *Delivery) bool {
	delivery.ApplyCutOff(endpoint)
	return endpoint.Gathers() && p.replay.Takes(event, endpoint, delivery.Standing) &&
		!directory.Erased(event.Org, event.Position) && !directory.Expired(event.Position)
}

func (p *replayPage) start() domain.Position { return p.events[0].Position }

func (p *replayPage) end() domain.Position { return p.events[len(p.events)-1].Position }

type standing struct {
	domain.Standing
	round domain.Position
}

// readStandings costs three index ranges an endpoint, and nothing for a pair that has no delivery.
func (p *replayPage) readStandings(ctx context.Context, q store.Querier) (map[domain.Pair]standing, error) {
	const inPage = `endpoint = ANY($1) AND event BETWEEN $2 AND $3`
	standings := make(map[domain.Pair]standing, len(p.events))
	batch := store.IndexedBatch()
	batch.Queue(`
		SELECT event, endpoint, round, false, false FROM hooklog.schedule WHERE `+inPage+`
		UNION ALL
		SELECT event, endpoint, 0, true, false FROM hooklog.dead_letters WHERE `+inPage+`
		UNION ALL
		SELECT event, endpoint, 0, false, true FROM hooklog.attempts
		WHERE endpoint - 0 = ANY($1) AND event + 0 BETWEEN $2 AND $3 AND failure IS NULL AND position > $2`,
		p.replay.Targets, p.start(), p.end(),
	).Query(func(rows pgx.Rows) error {
		var event, endpoint, round int64
		var failed, acknowledged bool
		_, err := pgx.ForEachRow(rows, []any{&event, &endpoint, &round, &failed, &acknowledged}, func() error {
			pair := domain.Pair{Event: domain.Position(event), Endpoint: domain.Position(endpoint)}
			s := standings[pair]
			s.round = max(s.round, domain.Position(round))
			s.Pending, s.Failed, s.Acknowledged = s.round != 0, s.Failed || failed, s.Acknowledged || acknowledged
			standings[pair] = s
			return nil
		})
		return err
	})
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("read where a replay's deliveries stand: %w", err)
	}
	return standings, nil
}

// countAttempts learns where the numbering of each taken delivery's attempts goes on. A dry run does without.
func (p *replayPage) countAttempts(ctx context.Context, q store.Querier) error {
	if len(p.taken) == 0 {
		return nil
	}
	var events []int64
	for pair := range p.taken {
		events = append(events, int64(pair.Event))
	}
	batch := store.IndexedBatch()
	// Adding zero keeps the endpoints out of the index search, which would descend once for every pair.
	batch.Queue(`
		SELECT event, endpoint, count(*) FROM hooklog.attempts
		WHERE event = ANY($1) AND endpoint + 0 = ANY($2) AND position > $3 GROUP BY event, endpoint`,
		events, p.replay.Targets, p.start(),
	).Query(func(rows pgx.Rows) error {
		var pair domain.Pair
		var count int
		_, err := pgx.ForEachRow(rows, []any{&pair.Event, &pair.Endpoint, &count}, func() error {
			if delivery := p.taken[pair]; delivery != nil {
				delivery.Attempts = count
			}
			return nil
		})
		return err
	})
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("count the attempts of a replay's deliveries: %w", err)
	}
	return nil
}

// refresh reads again the deliveries that an attempt or a step has touched since the page was read.
func (p *replayPage) refresh(tx *Tx) error {
	// Adding zero leaves only the primary key, whose newest entries are the few that matter.
	rows, _ := tx.Conn.Query(tx.ctx, `
		SELECT event, endpoint FROM hooklog.attempts
		WHERE position > $1 AND endpoint + 0 = ANY($2) AND event + 0 BETWEEN $3 AND $4
		UNION
		SELECT event, endpoint FROM hooklog.steps, unnest(events) AS event
		WHERE position > $1 AND endpoint = ANY($2) AND event BETWEEN $3 AND $4`,
		p.seen, p.replay.Targets, p.start(), p.end())
	touched, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (pair domain.Pair, err error) {
		err = row.Scan(&pair.Event, &pair.Endpoint)
		return pair, err
	})
	if err != nil {
		return fmt.Errorf("look for deliveries that have moved: %w", err)
	}
	if len(touched) == 0 {
		return nil
	}
	deliveries, err := ReadDeliveries(tx.ctx, tx.Conn, touched...)
	for _, delivery := range deliveries {
		p.taken[delivery.Pair] = delivery
	}
	return err
}

// deliveriesTo lists what the replay takes for an endpoint as things stand now, oldest first.
func (p *replayPage) deliveriesTo(directory *Directory, endpoint *domain.Endpoint) (pending, ended []*Delivery) {
	for _, event := range p.events {
		switch delivery := p.taken[domain.Pair{Event: event.Position, Endpoint: endpoint.Number}]; {
		case delivery == nil || !p.takes(directory, event, endpoint, delivery):
		case delivery.Pending:
			pending = append(pending, delivery)
		default:
			ended = append(ended, delivery)
		}
	}
	return pending, ended
}
