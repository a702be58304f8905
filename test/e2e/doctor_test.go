package e2e

import (
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
	"github.com/hooklog/hooklog/test/pgtest"
)

const anotherEncryptionKey = "YW5vdGhlci1rZXktb2YtdGhpcnR5LXR3by1ieXRlcyE="

func TestDoctorPassesASoundInstallationAndFindsEachFault(t *testing.T) {
	t.Parallel()
	cluster := harness.NewOn(t, pgtest.NewDatabase(t)) // with no pooler but this test's own
	deliverOne(cluster.StartNode().API(), cluster.NewReceiver().URL)
	doctor := func(env harness.Env, exit int, args ...string) string {
		process := cluster.RunWith(env, append([]string{"doctor"}, args...)...).ExpectExit(exit)
		assert.NotContains(t, process.Stdout()+process.Stderr(), "hunter2")
		return process.Stdout()
	}

	sound := doctor(nil, 0)
	for _, topic := range []string{"settings", "database", "activity", "notify", "clock", "schema", "keys", "partitions", "intake", "nodes"} {
		assert.Regexp(t, `(?m)^ok +`+topic+` `, sound)
	}
	expectFinding(t, sound, "warning smtp", "no email", "HOOKLOG_SMTP_URL")
	doctor(nil, 1, "--strict")
	assert.Regexp(t, `ok +smtp`, doctor(cluster.NewMailServer(harness.StartTLSMail).Env(), 0))

	pooled := harness.Env{"HOOKLOG_DATABASE_URL": harness.StartPooler(t, cluster.DatabaseURL)}
	expectFinding(t, doctor(pooled, 0), "warning notify", "pooler", "HOOKLOG_DIRECT_DATABASE_URL")
	pooled["HOOKLOG_DIRECT_DATABASE_URL"] = cluster.DatabaseURL
	assert.Regexp(t, `ok +notify`, doctor(pooled, 0))

	misconfigured := doctor(harness.Env{
		"HOOKLOG_ROOT_KEY":        "hunter2",
		"HOOKLOG_RETRY_WINDOWS":   "hunter2",
		"HOOKLOG_ENCRYPTION_KEYS": anotherEncryptionKey,
		"HOOKLOG_LISTEN":          ":8484",
		"HOOKLOG_PUBLIC_URL":      "",
		"HOOKLOG_SMTP_URL":        "smtp://mailer:hunter2@" + hangUpAddress(t),
		"HOOKLOG_MAIL_FROM":       "webhooks@example.com",
	}, 1)
	assert.Regexp(t, `problem +settings +HOOKLOG_ROOT_KEY .*openssl rand`, misconfigured)
	expectFinding(t, misconfigured, "warning settings", "HOOKLOG_RETRY_WINDOWS is not a setting", "spelling")
	expectFinding(t, misconfigured, "problem keys", "lacks the key", "every key")
	expectFinding(t, misconfigured, "warning settings", "localhost", "HOOKLOG_PUBLIC_URL")
	expectFinding(t, misconfigured, "problem smtp", "mail server", "HOOKLOG_SMTP_URL")

	unreachable := doctor(harness.Env{"HOOKLOG_DATABASE_URL": "postgres://app:hunter2@" + hangUpAddress(t) + "/app"}, 1)
	expectFinding(t, unreachable, "problem database", "HOOKLOG_DATABASE_URL", "running Postgres")

	rejectIntakeRow(t, cluster)
	cluster.Node().Stop()
	db := cluster.SQL()
	db.Exec(`DROP TABLE hooklog.` + harness.Value[string](db, `SELECT max(tablename) FROM pg_tables WHERE tablename ~ '^steps_\d+$'`))
	shadowFunction(cluster, `clock_timestamp() RETURNS timestamptz RETURN pg_catalog.clock_timestamp() + interval '10 minutes'`)
	db.Exec(`CREATE FUNCTION shadow.pg_notify(text, text) RETURNS text RETURN ''`)
	cluster.AdminSQL().Exec(`SET application_name = 'hooklog'`)
	damaged := doctor(nil, 1)
	expectFinding(t, damaged, "problem notify", "did not arrive", "HOOKLOG_DIRECT_DATABASE_URL")
	expectFinding(t, damaged, "warning activity", "another role", "same user")
	expectFinding(t, damaged, "problem intake", "cannot be logged", "rejected IS NOT NULL")
	expectFinding(t, damaged, "warning partitions", "hooklog.steps_", "a node adds them")
	expectFinding(t, damaged, "warning nodes", "none sends", "HOOKLOG_ROLES")
	expectFinding(t, damaged, "problem clock", "apart", "NTP")
}

func TestDoctorFindsAServerThatWouldLoseEventsAndChangesNothing(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	postgres.Admin(`ALTER SYSTEM SET fsync = off`)
	postgres.Admin(`ALTER SYSTEM SET autovacuum = off`)
	postgres.Admin(`ALTER SYSTEM SET track_activities = off`)
	postgres.Admin(`SELECT pg_reload_conf()`)
	harness.WaitFor(t, "the reload", func() bool { return postgres.Admin(`SELECT WHERE current_setting('fsync') = 'off'`) == 1 })
	cluster := harness.NewOn(t, harness.OwnerURL(postgres.Address()))
	cluster.SkipRebuildCheck()

	unmigrated := cluster.RunWith(nil, "doctor").ExpectExit(1).Stdout()
	expectFinding(t, unmigrated, "problem durability", "fsync is off", "fsync = on")
	expectFinding(t, unmigrated, "warning vacuum", "autovacuum is off", "autovacuum = on")
	expectFinding(t, unmigrated, "problem activity", "track_activities is off", "track_activities = on")
	assert.Regexp(t, `problem +schema .*hooklog migrate`, unmigrated)

	assert.NotContains(t, cluster.RunWith(nil, "migrate").ExpectExit(0).Stdout(), " 0 migrations")
	assert.Regexp(t, `ok +keys`, cluster.RunWith(harness.Env{"HOOKLOG_ENCRYPTION_KEYS": anotherEncryptionKey}, "doctor").ExpectExit(1).Stdout())
	cluster.StartNode() // the key that doctor tried has not become the database's

	postgres.Admin(`ALTER SYSTEM SET fsync = on`)
	postgres.Admin(`ALTER SYSTEM SET synchronous_commit = local`)
	postgres.Admin(`ALTER SYSTEM SET synchronous_standby_names = 'standby'`)
	postgres.Admin(`SELECT pg_reload_conf()`)
	harness.WaitFor(t, "the reload", func() bool { return postgres.Admin(`SELECT WHERE current_setting('fsync') = 'on'`) == 1 })
	expectFinding(t, cluster.RunWith(nil, "doctor").ExpectExit(1).Stdout(), "warning durability", "a failover can lose", "synchronous_commit = on")
}

func expectFinding(t *testing.T, report, levelAndTopic, what, mend string) {
	t.Helper()
	start := strings.ReplaceAll(levelAndTopic, " ", " +")
	assert.Regexp(t, `(?m)^`+start+` .*`+regexp.QuoteMeta(what)+`.*\n +to mend: .*`+regexp.QuoteMeta(mend), report)
}

// shadowFunction has new sessions find a function in place of Postgres's own of that name.
func shadowFunction(cluster *harness.Cluster, definition string) {
	db := cluster.SQL()
	db.Exec(`CREATE SCHEMA shadow; CREATE FUNCTION shadow.` + definition)
	alterThisDatabase(db, "SET search_path = shadow, pg_catalog")
}

// hangUpAddress is a server of the test's own that closes every connection.
func hangUpAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}
