package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// Each function here is one round trip with no open transaction, so a node that
// freezes holds no row that its successor needs.

var errNodeExpired = errors.New("this node's leases have expired")

// clusterView is who holds what, as of a renewal.
type clusterView struct {
	dispatchers, older int // the live nodes that send, and those of them that joined before this one
	taken, mine        []int
}

// share is how many endpoints' lanes the node should hold. The oldest nodes take
// the remainder: if all rounded up, the newest of nine would find none left.
func (v clusterView) share() int {
	return (domain.Lanes + v.dispatchers - 1 - v.older) / max(1, v.dispatchers)
}

func (s *Store) join(ctx context.Context, dispatches bool) (node int64, err error) {
	batch := new(pgx.Batch)
	batch.Queue(`INSERT INTO hooklog.nodes (dispatches, expires_at) VALUES ($1, now() + $2::interval) RETURNING id`,
		dispatches, leaseTTL).QueryRow(ScanInto(&node))
	batch.Queue(notify, leasesHint)
	if err := s.Work.SendBatch(ctx, batch).Close(); err != nil {
		return 0, err
	}
	return node, nil
}

// renew also clears away expired nodes, which frees their lanes. An expiry far
// ahead dates from before the clock was set back, and would keep a dead node's lanes that much longer.
func (s *Store) renew(ctx context.Context, node int64, dispatches bool) (view clusterView, err error) {
	var alive, alone bool
	err = s.Work.QueryRow(ctx, `
		WITH renewed AS (
			UPDATE hooklog.nodes SET expires_at = now() + $3::interval, dispatches = $2
			WHERE id = $1 AND expires_at > now() RETURNING id
		), expired AS (
			DELETE FROM hooklog.nodes
			WHERE id IN (SELECT id FROM hooklog.nodes WHERE expires_at <= now() OR id <> $1 AND expires_at > now() + 2 * $3::interval
			             FOR UPDATE SKIP LOCKED)
			RETURNING id
		)
		SELECT EXISTS (SELECT FROM renewed), NOT EXISTS (SELECT FROM hooklog.nodes WHERE id <> $1),
		       (SELECT count(*) FROM hooklog.nodes WHERE dispatches AND expires_at > now()),
		       (SELECT count(*) FROM hooklog.nodes WHERE dispatches AND expires_at > now() AND id < $1),
		       ARRAY(SELECT lane FROM hooklog.leases WHERE node NOT IN (SELECT id FROM expired)),
		       ARRAY(SELECT lane FROM hooklog.leases WHERE node = $1)`,
		node, dispatches, leaseTTL).Scan(&alive, &alone, &view.dispatchers, &view.older, &view.taken, &view.mine)
	s.alone.Store(alone)
	if err == nil && !alive {
		err = errNodeExpired
	}
	return view, err
}

func (s *Store) claim(ctx context.Context, node int64, lanes []int) ([]int, error) {
	if len(lanes) == 0 {
		return nil, nil
	}
	rows, _ := s.Work.Query(ctx, `
		INSERT INTO hooklog.leases (lane, node) SELECT unnest($2::integer[]), $1
		ON CONFLICT DO NOTHING RETURNING lane`, node, lanes)
	return pgx.CollectRows(rows, pgx.RowTo[int])
}

func (s *Store) release(ctx context.Context, node int64, lanes []int) error {
	if len(lanes) == 0 {
		return nil
	}
	return s.announce(ctx, `DELETE FROM hooklog.leases WHERE node = $1 AND lane = ANY($2)`, node, lanes)
}

func (s *Store) leave(ctx context.Context, node int64) error {
	return s.announce(ctx, `DELETE FROM hooklog.nodes WHERE id = $1`, node)
}

func (s *Store) announce(ctx context.Context, sql string, args ...any) error {
	batch := new(pgx.Batch)
	batch.Queue(sql, args...)
	batch.Queue(notify, leasesHint)
	return s.Work.SendBatch(ctx, batch).Close()
}

// CountNodes counts the live nodes, and those of them that send.
func (s *Store) CountNodes(ctx context.Context) (nodes, dispatchers int, err error) {
	err = s.Reads.QueryRow(ctx, `SELECT count(*), count(*) FILTER (WHERE dispatches) FROM hooklog.nodes WHERE expires_at > now()`).
		Scan(&nodes, &dispatchers)
	return nodes, dispatchers, err
}
