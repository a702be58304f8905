package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/store"
)

// server checks Postgres itself, which needs no schema.
type server struct{ *store.Store }

// CheckServer reports on Postgres itself.
func (r *Report) CheckServer(ctx context.Context, s *store.Store) {
	checks := server{s}
	r.Check(ctx, "database", checks.writable)
	r.Check(ctx, "durability", checks.durability)
	r.Check(ctx, "activity", checks.activity)
	r.Check(ctx, "vacuum", checks.vacuum)
	r.Check(ctx, "notify", checks.notify)
	r.Check(ctx, "clock", checks.clock)
}

const trialTimeout = 10 * time.Second

func (s server) writable(ctx context.Context) (Finding, error) {
	err := s.CheckWritable(ctx)
	if errors.Is(err, store.ErrReadOnly) {
		return Problem("%v", err).Mend("name the primary in HOOKLOG_DATABASE_URL, or list every host there"), nil
	}
	if err != nil {
		return Finding{}, err
	}
	trial, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	switch err := s.TryDisk(trial); {
	case errors.Is(err, store.ErrDiskFull):
		return Problem("%v", err).Mend("enlarge it; to need less, lower HOOKLOG_RETENTION_DAYS and run hooklog prune"), nil
	case errors.Is(err, context.DeadlineExceeded):
		return Problem("a trial write did not commit within %s", trialTimeout).
			Mend("bring back the standby that synchronous_standby_names asks for, or look at the database's disk"), nil
	case err != nil:
		return Warning("no temporary table can be made, and rebuild needs them: %v", err).Mend("GRANT TEMPORARY ON DATABASE to Hooklog's role"), nil
	}
	var version string
	err = s.Reads.QueryRow(ctx, `SHOW server_version`).Scan(&version)
	return Fine("Postgres %s takes writes", version), err
}

func (s server) durability(ctx context.Context) (Finding, error) {
	var fsync, fullPages, commit, standbys string
	err := s.Reads.QueryRow(ctx, `
		SELECT current_setting('fsync'), current_setting('full_page_writes'), current_setting('synchronous_commit'), current_setting('synchronous_standby_names')`,
	).Scan(&fsync, &fullPages, &commit, &standbys)
	switch {
	case fsync == "off":
		return Problem("fsync is off: a power cut can lose accepted events and corrupt the database").Mend(turnOn("fsync")), err
	case fullPages == "off":
		return Warning("full_page_writes is off: a power cut can corrupt the database, unless its file system never tears a page").
			Mend(turnOn("full_page_writes")), err
	case commit == "off":
		return Warning("synchronous_commit is off: Hooklog flushes its own commits, but a crash can lose an application's last transactions with their emits").
			Mend(turnOn("synchronous_commit")), err
	case commit == "local" && standbys != "":
		return Warning("synchronous_commit is local: commits do not wait for the synchronous standby, so a failover can lose accepted events").
			Mend(turnOn("synchronous_commit")), err
	default:
		return Fine("commits are flushed to disk"), err
	}
}

func turnOn(setting string) string {
	return "set " + setting + " = on in Postgres's configuration, and reload it"
}

// activity checks what a node needs to end the connection of another that has stalled.
func (s server) activity(ctx context.Context) (Finding, error) {
	var tracked bool
	var strangers []string
	err := s.Reads.QueryRow(ctx, `
		SELECT current_setting('track_activities')::boolean, ARRAY(
			SELECT DISTINCT usename::text FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = current_setting('application_name') AND usename <> session_user)`,
	).Scan(&tracked, &strangers)
	switch {
	case !tracked:
		return Problem("track_activities is off: a node that freezes while it appends would stop all publishing").Mend(turnOn("track_activities")), err
	case len(strangers) > 0:
		return Warning("Hooklog is also connected as %s: a node cannot end a frozen node's connection under another role", strings.Join(strangers, ", ")).
			Mend("give all nodes, and doctor, the same user in their database URLs"), err
	default:
		return Fine("nodes can end a frozen node's connection"), err
	}
}

func (s server) vacuum(ctx context.Context) (Finding, error) {
	var automatic bool
	var oldest []int
	err := s.Reads.QueryRow(ctx, `
		SELECT current_setting('autovacuum')::boolean, ARRAY(
			SELECT pid FROM pg_stat_activity
			WHERE datname = current_database() AND backend_type = 'client backend' AND xact_start < now() - interval '1 hour')`,
	).Scan(&automatic, &oldest)
	switch {
	case !automatic:
		return Warning("autovacuum is off: the schedule and the intake will grow without end").Mend(turnOn("autovacuum")), err
	case len(oldest) > 0:
		return Warning("transactions open for over an hour keep dead rows on disk: process ids %v", oldest).
			Mend("let them finish, or end them with pg_terminate_backend"), err
	default:
		return Fine("autovacuum is on"), err
	}
}

const notifyTimeout = 5 * time.Second

// notify sends a notification the way a node would get one: in by the first URL, out by the direct one.
func (s server) notify(ctx context.Context) (Finding, error) {
	const mend = "set HOOKLOG_DIRECT_DATABASE_URL to the same database on Postgres itself"
	conn, err := s.ConnectDirect(ctx)
	if errors.Is(err, store.ErrNoDirectConnection) {
		return Warning("NOTIFY cannot pass the connection pooler: nodes poll, so deliveries start later, and rebuild cannot run").Mend(mend), nil
	}
	if err != nil {
		return Finding{}, err
	}
	defer conn.Close(ctx)

	channel := "hooklog_doctor_" + rand.Text()
	if _, err := conn.Exec(ctx, `LISTEN `+pgx.Identifier{channel}.Sanitize()); err != nil {
		return Problem("LISTEN is refused: %v", err).Mend(mend), nil
	}
	sent := time.Now()
	if _, err := s.Work.Exec(ctx, `SELECT pg_notify($1, '')`, channel); err != nil {
		return Finding{}, err
	}
	wait, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	if _, err := conn.WaitForNotification(wait); err != nil {
		return Problem("a NOTIFY did not arrive within %s: something on the way to Postgres drops it", notifyTimeout).Mend(mend), nil
	}
	return Fine("a NOTIFY arrived in %s", time.Since(sent).Round(100*time.Microsecond)), nil
}

// Schedules follow the database's clock, but signatures carry the node's, and receivers allow those five minutes.
const (
	noticeableSkew = 5 * time.Second
	dangerousSkew  = time.Minute
)

func (s server) clock(ctx context.Context) (Finding, error) {
	var there time.Time
	asked := time.Now()
	if err := s.Reads.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&there); err != nil {
		return Finding{}, err
	}
	// The reading was made at some time during the round trip, so only what lies outside it is skew.
	skew := max(0, asked.Sub(there), time.Until(there)).Round(time.Millisecond)
	const mend = "run NTP on this machine and on the database's"
	switch {
	case skew > dangerousSkew:
		return Problem("this machine and the database are %s apart: receivers refuse a signature that is 5 minutes off", skew).Mend(mend), nil
	case skew > noticeableSkew:
		return Warning("this machine and the database are %s apart", skew).Mend(mend), nil
	default:
		return Fine("this machine and the database are %s apart", skew), nil
	}
}
