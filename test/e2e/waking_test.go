package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
	"github.com/hooklog/hooklog/test/pgtest"
)

func TestEmitNotifiesOnlyAMoverThatSleeps(t *testing.T) {
	t.Parallel()
	cluster := harness.NewOn(t, pgtest.NewDatabase(t)) // never behind a pooler, where the mover polls
	cluster.Run("migrate").ExpectExit(0)
	db, long := cluster.SQL(), cluster.SQL()
	db.Exec("LISTEN hooklog")
	emitNotifies := func(setting string) (notified bool) {
		db.Exec("BEGIN; SET LOCAL hooklog.notify = " + setting)
		db.Emit("invoice.paid", `{}`)
		db.Exec("NOTIFY hooklog, 'end'; COMMIT")
		for {
			notification, err := db.Pgx().WaitForNotification(t.Context())
			require.NoError(t, err)
			if notification.Payload == "end" {
				return notified
			}
			notified = notified || notification.Payload == "intake"
		}
	}
	assert.False(t, emitNotifies("on"), "with no node there is nobody to wake")

	long.Exec("BEGIN")
	held := long.Emit("invoice.paid", `{}`)
	cluster.StartNode()
	harness.WaitFor(t, "the mover to sleep, though a transaction that emitted is open", func() bool { return emitNotifies("on") })
	assert.False(t, emitNotifies("off"))

	long.Exec("COMMIT")
	cluster.API().WaitForEvent(held)
}
