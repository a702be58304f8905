package projections

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// trafficBucket weighs the versions that a busy row gathers against the rows that a week's chart reads.
const trafficBucket = 15 * time.Second

func floor(p domain.Position, step time.Duration) domain.Position {
	return p - p%domain.Position(step.Microseconds())
}

// traffic counts each attempt twice: for its org, and for all orgs together.
func (f fold) traffic(attempts []*domain.Attempt) {
	type key struct {
		domain.Scope
		bucket, eventDay domain.Position
	}
	counts := map[key]*domain.Traffic{}
	for _, attempt := range attempts {
		for _, scope := range [...]domain.Scope{attempt.Scope, {Mode: attempt.Mode}} {
			at := key{scope, floor(attempt.Position, trafficBucket), floor(attempt.Event, 24*time.Hour)}
			if counts[at] == nil {
				counts[at] = new(domain.Traffic)
			}
			counts[at].Count(attempt)
		}
	}
	if len(counts) == 0 {
		return
	}
	var orgs, modes []string
	var buckets, days []int64
	var succeeded, failed, latencies []int
	for at, count := range counts {
		orgs, modes = append(orgs, at.Org), append(modes, at.Mode)
		buckets, days = append(buckets, int64(at.bucket)), append(days, int64(at.eventDay))
		succeeded, failed, latencies = append(succeeded, count.Succeeded), append(failed, count.Failed), append(latencies, count.Latency[:]...)
	}
	f.queue(`
		INSERT INTO hooklog.traffic AS t (org, mode, bucket, event_day, succeeded, failed, latency)
		SELECT org, mode, bucket, event_day, succeeded, failed, ($7::integer[])[(n - 1) * $8 + 1 : n * $8]
		FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[], $5::integer[], $6::integer[])
		     WITH ORDINALITY AS counted (org, mode, bucket, event_day, succeeded, failed, n)
		ON CONFLICT (org, mode, bucket, event_day) DO UPDATE
		SET succeeded = t.succeeded + excluded.succeeded, failed = t.failed + excluded.failed,
		    latency = ARRAY(SELECT a + b FROM unnest(t.latency, excluded.latency) AS bin (a, b))`,
		orgs, modes, buckets, days, succeeded, failed, latencies, domain.LatencyBins)
}

// removeTraffic needs no head lock: it never waits for a row, and a rebuild takes what it leaves as it is.
func (p *pruner) removeTraffic(ctx context.Context) error {
	for {
		deleted, err := p.Store.DeleteExpired(ctx, `
			DELETE FROM hooklog.traffic WHERE ctid = ANY (ARRAY(
				SELECT ctid FROM hooklog.traffic WHERE event_day < $1 LIMIT $2 FOR UPDATE SKIP LOCKED))`, p.Horizon, deletePageSize)
		if err != nil || deleted == 0 {
			return err
		}
		p.Rows += deleted
	}
}

// acceptExpiredTraffic copies the counts from before the horizon, whose attempts may have left the log.
func (r *rebuild) acceptExpiredTraffic(ctx context.Context) error {
	batch := new(pgx.Batch)
	batch.Queue(`DELETE FROM pg_temp.traffic WHERE event_day < $1`, r.horizon)
	batch.Queue(`INSERT INTO pg_temp.traffic SELECT * FROM hooklog.traffic WHERE event_day < $1`, r.horizon)
	return r.conn.SendBatch(ctx, batch).Close()
}

// Period is the attempts of one step of a chart.
type Period struct {
	Start time.Time
	domain.Traffic
}

// ReadTraffic returns count steps of one mode, of which the last holds now, and leaves
// out the buckets before from. A step is a whole number of buckets.
func ReadTraffic(ctx context.Context, q store.Querier, scope domain.Scope, from, now domain.Position, step time.Duration, count int) ([]Period, error) {
	first := floor(now, step).Add(-step * time.Duration(count-1))
	periods := make([]Period, count)
	for i := range periods {
		periods[i].Start = first.Add(step * time.Duration(i)).Time()
	}
	var index int
	var traffic domain.Traffic
	var sums strings.Builder
	targets := []any{&index, &traffic.Succeeded, &traffic.Failed}
	for bin := range traffic.Latency {
		fmt.Fprintf(&sums, ", sum(latency[%d])", bin+1)
		targets = append(targets, &traffic.Latency[bin])
	}
	rows, _ := q.Query(ctx, `
		SELECT (bucket - $3) / $4, sum(succeeded), sum(failed)`+sums.String()+`
		FROM hooklog.traffic WHERE (org, mode) = ($1, $2) AND bucket BETWEEN $6 AND $5 GROUP BY 1`,
		scope.Org, scope.Mode, first, step.Microseconds(), now, max(first, from))
	_, err := pgx.ForEachRow(rows, targets, func() error {
		periods[index].Traffic = traffic
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read traffic: %w", err)
	}
	return periods, nil
}
