package doctor

import (
	"context"
	"strings"
	"time"

	"github.com/hooklog/hooklog/schema"
	"github.com/hooklog/hooklog/store"
)

// data checks what is in Hooklog's schema.
type data struct {
	*store.Store
	keyring *store.Keyring
}

// CheckData reports on Hooklog's schema and what it holds. Without a keyring it leaves the keys out.
func (r *Report) CheckData(ctx context.Context, s *store.Store, keyring *store.Keyring) {
	checks, before := data{s, keyring}, r.Problems
	if r.Check(ctx, "schema", checks.schema); r.Problems > before {
		return
	}
	if keyring != nil {
		r.Check(ctx, "keys", checks.keys)
	}
	r.Check(ctx, "partitions", checks.partitions)
	r.Check(ctx, "intake", checks.intake)
	r.Check(ctx, "nodes", checks.nodes)
}

func (d data) schema(ctx context.Context) (Finding, error) {
	if err := schema.Check(ctx, d.Reads); err != nil {
		return Problem("%v", err), nil // it says what to do
	}
	return Fine("up to date"), nil
}

func (d data) keys(ctx context.Context) (Finding, error) {
	var inUse int
	if err := d.Reads.QueryRow(ctx, `SELECT count(DISTINCT wrapped_by) FROM hooklog.data_keys`).Scan(&inUse); err != nil {
		return Finding{}, err
	}
	if inUse == 0 { // Check would tie the database to this keyring
		return Fine("nothing is encrypted yet"), nil
	}
	if err := d.keyring.Check(ctx, d.Reads); err != nil {
		return Problem("%v", err).Mend("give every key that the nodes have had since the last hooklog reencrypt"), nil
	}
	if inUse > 1 {
		return Warning("secrets are under %d encryption keys", inUse).Mend("finish the rotation with: hooklog reencrypt"), nil
	}
	return Fine("HOOKLOG_ENCRYPTION_KEYS opens this database's secrets"), nil
}

func (d data) partitions(ctx context.Context) (Finding, error) {
	var missing, detaching []string
	err := d.Reads.QueryRow(ctx, `
		SELECT ARRAY(
			SELECT name
			FROM unnest($1::text[]) AS parent, generate_series(0, 1) AS days,
			     concat('hooklog.', parent, to_char(now() AT TIME ZONE 'UTC' + days * interval '1 day', '"_"YYYYMMDD')) AS name
			WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = to_regclass(name)) ORDER BY name
		), ARRAY(
			SELECT inhrelid::regclass::text FROM pg_inherits JOIN pg_class ON oid = inhparent
			WHERE inhdetachpending AND relnamespace = 'hooklog'::regnamespace
		)`, store.PartitionedTables).Scan(&missing, &detaching)
	switch {
	case len(missing) > 0:
		return Warning("not there yet: %s", strings.Join(missing, ", ")).
			Mend("a node adds them when it starts and once a minute; if one is running, its log says why it cannot"), err
	case len(detaching) > 0:
		return Warning("half detached: %s", strings.Join(detaching, ", ")).Mend("end any long transaction, then run: hooklog prune"), err
	default:
		return Fine("today's and tomorrow's are there"), err
	}
}

// stuckAfter is far longer than a dead node's lanes take to move.
const stuckAfter = time.Minute

func (d data) intake(ctx context.Context) (Finding, error) {
	count, err := d.CountIntake(ctx)
	switch {
	case count.Rejected > 0:
		return Problem("rows of hooklog.intake that cannot be logged, and will not be sent: %d", count.Rejected).
			Mend("see why with SELECT id, org, type, rejected FROM hooklog.intake WHERE rejected IS NOT NULL; " +
				"emit each again in a valid form, then delete those rows"), err
	case count.Oldest > stuckAfter:
		return Warning("emitted events that are not in the log: %d, the oldest from %s ago", count.Waiting, count.Oldest.Round(time.Second)).
			Mend("start a node; if one is running, its log says why it cannot move them"), err
	default:
		return Fine("no emitted event is rejected or stuck"), err
	}
}

func (d data) nodes(ctx context.Context) (Finding, error) {
	nodes, dispatchers, err := d.CountNodes(ctx)
	if dispatchers == 0 {
		return Warning("%d running, and none sends", nodes).Mend("run hooklog serve with dispatch in HOOKLOG_ROLES, as it is by default"), err
	}
	return Fine("%d running, %d sending", nodes, dispatchers), err
}
