package e2e

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestEmitIsPartOfTheCallersTransaction(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db, receiver := cluster.API(), cluster.SQL(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)

	db.Exec("BEGIN")
	db.Emit("invoice.paid", `{"rolled":"back"}`)
	db.Exec("ROLLBACK")

	db.Exec("BEGIN; SAVEPOINT draft")
	db.Emit("invoice.paid", `{"rolled":"back to the savepoint"}`)
	db.Exec("ROLLBACK TO draft")
	committed := db.Emit("invoice.paid", `{}`)
	db.Exec("COMMIT")

	api.WaitForEvent(committed)
	api.WaitUntilSettled()
	assert.Equal(t, []string{committed}, harness.IDs(api.Events()))
	assert.Equal(t, []string{committed}, receiver.EventIDs())
}

func TestAnEventEmittedWhileNoNodeRanIsDelivered(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	receiver := cluster.NewReceiver()
	endpoint := cluster.API().CreateEndpoint(receiver.URL)
	cluster.Node().Stop()

	db := cluster.SQL()
	id := db.Emit("invoice.paid", `{"id":"in_1"}`)
	beforeTheRestart := harness.Value[time.Time](db, "SELECT clock_timestamp()")
	cluster.Node().Restart()

	request := receiver.WaitForEvent(id)
	assert.NoError(t, request.Verify(endpoint.Secret))
	assert.WithinRange(t, request.Event(t).CreatedAt, beforeTheRestart.Add(-time.Minute), beforeTheRestart)
}

func TestEmitTakesDataAsALiteralTextJSONOrJSONB(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()
	const data = `{"zz":1.10,"a":"x y"}`

	for _, function := range []string{"emit", "try_emit"} {
		emit := func(cast string) string {
			call := "SELECT hooklog." + function + "('acme', 'test', 'invoice.paid', '" + data + "'" + cast + ")"
			return api.WaitForEvent(harness.Value[string](db, call)).Payload()
		}
		assert.Equal(t, data, emit(""), function)
		assert.Equal(t, data, emit("::text"), function)
		assert.Equal(t, data, emit("::json"), function)
		assert.JSONEq(t, data, emit("::jsonb"), function) // jsonb has already lost the order
	}
}

func TestEmitTakesNamedOptions(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	live, db := cluster.API().In("globex", "live"), cluster.SQL()

	for _, function := range []string{"emit", "try_emit"} {
		event := live.WaitForEvent(harness.Value[string](db, `SELECT hooklog.`+function+`('globex', 'live', 'invoice.paid', '{}',
			resource_url => 'https://shop.test/invoices/1', version => '2027-01', request_id => 'req_mine', idempotency_key => $1)`, function))

		assert.Regexp(t, `^evt_`, event.ID)
		assert.Equal(t, "globex", event.Org)
		assert.True(t, event.Livemode)
		assert.Equal(t, "2027-01", event.Version)
		assert.Equal(t, "req_mine", event.RequestID)
		assert.Equal(t, "https://shop.test/invoices/1", event.ResourceURL)
	}
}

var badEmits = []struct{ argument, arguments string }{
	{"org", `NULL, 'test', 'a', '{}'`},
	{"org", `'', 'test', 'a', '{}'`},
	{"org", `'ac me', 'test', 'a', '{}'`},
	{"org", `repeat('a', 129), 'test', 'a', '{}'`},
	{"mode", `'acme', NULL, 'a', '{}'`},
	{"mode", `'acme', 'production', 'a', '{}'`},
	{"type", `'acme', 'test', NULL, '{}'`},
	{"type", `'acme', 'test', 'invoice paid', '{}'`},
	{"type", `'acme', 'test', E'invoice.paid\n', '{}'`},
	{"type", `'acme', 'test', repeat('a', 256), '{}'`},
	{"type", `'acme', 'test', 'webhook_endpoint.disabled', '{}'`},
	{"data", `'acme', 'test', 'a', NULL::text`},
	{"data", `'acme', 'test', 'a', '{"cut":'`},
	{"data", `'acme', 'test', 'a', '[]'`},
	{"data", `'acme', 'test', 'a', '"text"'::jsonb`},
}

func TestEmitRaisesAnErrorThatNamesTheBadArgument(t *testing.T) {
	t.Parallel()
	db := migrated(t).SQL()

	for _, bad := range badEmits {
		refusal := db.ExpectError("SELECT hooklog.emit(" + bad.arguments + ")")
		assert.Regexp(t, `\b`+bad.argument+`\b`, refusal.Message, bad.arguments)
	}
}

func TestEmitIgnoresTheCollationOfItsArguments(t *testing.T) {
	t.Parallel()
	db := migrated(t).SQL()
	if !harness.Value[bool](db, `SELECT EXISTS (SELECT FROM pg_collation WHERE collprovider = 'i')`) {
		t.Skip("this Postgres was built without ICU, so it has no collation that ignores case")
	}
	db.Exec(`CREATE COLLATION hooklog.any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`)
	const emit = `SELECT hooklog.emit($1::text COLLATE hooklog.any_case, $2, 'a', $3::text)`

	assert.Contains(t, db.ExpectError(emit, "acme", "LIVE", `{}`).Message, "mode")
	assert.Contains(t, db.ExpectError(emit, "acme", "live", `{"cut":`).Message, "data is not valid JSON")
	assert.Regexp(t, `^evt_`, harness.Value[string](db, emit, "_OPERATOR", "live", `{}`))
	assert.Regexp(t, `^evt_`, harness.Value[string](db, emit, "acme", "live", `{}`))
}

func TestTryEmitWarnsAndLetsTheTransactionGoOn(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()

	db.Exec("BEGIN")
	for i, bad := range badEmits {
		assert.Nil(t, harness.Value[*string](db, "SELECT hooklog.try_emit("+bad.arguments+")"), bad.arguments)
		require.Len(t, db.Warnings, i+1, bad.arguments)
		assert.Regexp(t, `\b`+bad.argument+`\b`, db.Warnings[i], bad.arguments)
	}
	good := harness.Value[string](db, `SELECT hooklog.try_emit('acme', 'test', 'invoice.paid', '{}')`)
	db.Exec("COMMIT")

	api.WaitForEvent(good)
	assert.Equal(t, []string{good}, harness.IDs(api.In("", "").Events()))
}

func TestEmitSwitchedOffValidatesAndRecordsNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()

	for _, off := range []string{"off", "FALSE", "f", "' no'", "0"} {
		db.Exec("SET hooklog.enabled = " + off)
		db.Exec(`SELECT hooklog.emit('acme', 'test', 'invoice.paid', '{}')`)
	}
	assert.Contains(t, db.ExpectError(`SELECT hooklog.emit('acme', 'production', 'invoice.paid', '{}')`).Message, "mode")

	// This leaves the setting empty, not absent, which must also mean on.
	db.Exec("RESET hooklog.enabled")
	recorded := api.WaitForEvent(db.Emit("invoice.paid", `{}`))
	assert.Equal(t, []harness.Event{recorded}, api.Events())
}

func TestAnEmitThatDoesNotNotifyIsStillDelivered(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	db, receiver := cluster.SQL(), cluster.NewReceiver()
	cluster.API().CreateEndpoint(receiver.URL)

	db.Exec("BEGIN; SET LOCAL hooklog.notify = off")
	id := db.Emit("invoice.paid", `{}`)
	db.Exec("COMMIT")

	assert.Equal(t, id, receiver.Wait(1)[0].EventID())
}

func TestEmitsRefillThePagesOfThoseThatWereMoved(t *testing.T) {
	t.Parallel()
	db := harness.Start(t).SQL()
	db.Exec(`ALTER TABLE hooklog.intake SET (autovacuum_enabled = off)`)
	size := func() int { return harness.Value[int](db, `SELECT pg_relation_size('hooklog.intake')`) }

	// Another test's open transaction can keep a vacuum from freeing anything.
	harness.WaitFor(t, "a round of emits that needs few new pages", func() bool {
		before := size()
		db.Exec(`SELECT count(hooklog.emit('acme', 'test', 'invoice.paid', '{}')) FROM generate_series(1, 10000)`)
		grown := size() - before
		harness.WaitFor(t, "the intake to be moved", func() bool { return harness.Value[int](db, `SELECT count(*) FROM hooklog.intake`) == 0 })
		return grown < 100<<10
	})
}

func TestARoleWithTheDocumentedGrantsCanEmitAndReadNothing(t *testing.T) {
	t.Parallel()
	const insufficientPrivilege = "42501"
	cluster := harness.Start(t)
	admin, role := cluster.AdminSQL(), "application_"+strings.ToLower(rand.Text())
	admin.Exec("CREATE ROLE " + role)
	t.Cleanup(func() { admin.Exec("DROP OWNED BY " + role + "; DROP ROLE " + role) })
	application := cluster.AdminSQL()
	application.Exec("SET SESSION AUTHORIZATION " + role)
	assert.Equal(t, insufficientPrivilege, application.ExpectError(`SELECT hooklog.emit('acme', 'test', 'a', '{}')`).Code)

	cluster.SQL().Exec("GRANT USAGE ON SCHEMA hooklog TO " + role + "; GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA hooklog TO " + role)

	cluster.API().WaitForEvent(application.Emit("invoice.paid", `{}`))
	cluster.API().WaitForEvent(harness.Value[string](application, `SELECT hooklog.try_emit('acme', 'test', 'a', '{}'::jsonb)`))
	for _, relation := range relations(t, admin) {
		assert.Equal(t, insufficientPrivilege, application.ExpectError("SELECT FROM "+relation).Code, relation)
	}
}

// migrated returns a cluster that has the schema and no node.
func migrated(t *testing.T) *harness.Cluster {
	t.Helper()
	cluster := harness.New(t)
	cluster.Run("migrate").ExpectExit(0)
	return cluster
}
