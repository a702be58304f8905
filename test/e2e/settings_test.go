package e2e

import (
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
	"github.com/hooklog/hooklog/test/pgtest"
)

func TestABadSettingStopsTheStartByNameAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	cluster := migrated(t)
	taken := hangUpAddress(t)
	const secret, unset = "hunter2", ""
	databaseURLs := []string{
		secret, "mysql://app:" + secret + "@" + taken + "/app", "postgres://app:" + secret + "@" + taken + "/app",
		"postgres://app:" + secret + "@" + taken + "/app?sslmode=perhaps", "postgres://app:%zz" + secret + "@" + taken + "/app",
	}
	durations := []string{"soon", "10", "0s", "-1s"}

	for name, values := range map[string][]string{
		"DATABASE_URL":           append(databaseURLs, unset),
		"DIRECT_DATABASE_URL":    append(databaseURLs, migrated(t).DatabaseURL),
		"ROOT_KEY":               {unset, secret, harness.RootKey + "," + secret},
		"ENCRYPTION_KEYS":        {unset, secret, harness.EncryptionKey + "," + secret},
		"LISTEN":                 {"8484", "127.0.0.1:99999", taken},
		"METRICS_LISTEN":         {"9484", taken},
		"PUBLIC_URL":             {"hooks.example.com", "https://user:" + secret + "@hooks.example.com", "https://hooks.example.com/?a=b"},
		"ROLES":                  {"worker", "api,worker", ","},
		"STOP_DELAY":             {"soon", "-1s"},
		"ALLOW_PRIVATE_WEBHOOKS": {"yes", "127.0.0.0/33"},
		"DNS_SERVER":             {"127.0.0.1"},
		"HEADER_PREFIX":          {"Acme Inc", "webhook", "-"},
		"MAX_EVENT_BYTES":        {"big", "10", "999999999"},
		"DELIVERY_TIMEOUT":       durations,
		"RETRY_INITIAL":          durations,
		"RETRY_MAX_INTERVAL":     durations,
		"RETRY_WINDOW":           durations,
		"WARN_AFTER":             durations,
		"DISABLE_AFTER":          durations,
		"BREAKER_THRESHOLD":      {"off", "-1"},
		"SMTP_URL":               {secret, "http://mailer:" + secret + "@" + taken, "smtp://mailer:" + secret + "@127.0.0.1:99999"},
		"RETENTION_DAYS":         {"0", "30d", "99999999"},
		"EGRESS_PROXY":           {"ftp://user:" + secret + "@" + taken, "http://user:%zz" + secret + "@" + taken},
		"FRAME_ANCESTORS":        {"https://app.example.com; script-src *"},
		"MAIL_FROM":              {"not an address"},
	} {
		name = "HOOKLOG_" + name
		for _, value := range values {
			env := harness.Env{"HOOKLOG_MAIL_FROM": "webhooks@example.com"}
			env[name] = value
			serve := cluster.RunWith(env, "serve")
			harness.WaitFor(t, name+"="+value+" to be refused", func() bool {
				require.NotContains(t, serve.Stderr(), `"listening"`, "%s=%s", name, value)
				return strings.Contains(serve.Stderr(), "error:")
			})
			assert.NotZero(t, serve.ExitCode(), "%s=%s", name, value)
			assert.Contains(t, serve.Stderr(), name, "the value %q", value)
			for _, hidden := range []string{secret, harness.RootKey, harness.EncryptionKey, cluster.DatabaseURL} {
				assert.NotContains(t, serve.Stdout()+serve.Stderr(), hidden, "%s=%s", name, value)
			}
		}
	}
}

func TestSettingsAreReadAsEnvFilesLeaveThem(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{
		"HOOKLOG_ROOT_KEY": "the-next-root-key-of-the-operator, " + harness.RootKey + "\r", "HOOKLOG_ROLES": "dispatch, api\r",
		"HOOKLOG_RETRY_WINDOW": " 1h ", "HOOKLOG_METRICS_LISTEN": " ",
	})
	deliverOne(cluster.API(), cluster.NewReceiver().URL)
}

func TestAnApplicationsOwnDatabaseURLWorksWithItsDriverOptions(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	for _, options := range []string{"default_query_exec_mode=simple_protocol", "default_query_exec_mode=exec&statement_cache_capacity=0"} {
		database, err := url.Parse(cluster.DatabaseURL)
		require.NoError(t, err)
		database.RawQuery = strings.TrimPrefix(database.RawQuery+"&"+options, "&")
		node := cluster.StartNode(harness.Env{"HOOKLOG_DATABASE_URL": database.String()})
		deliverOne(node.API(), cluster.NewReceiver().URL)
		node.Stop()
	}
}

func clusterInEncoding(t *testing.T, encoding string) *harness.Cluster {
	t.Helper()
	postgres := harness.StartPostgres(t)
	database, err := url.Parse(harness.OwnerURL(postgres.Address()))
	require.NoError(t, err)
	postgres.Admin(`CREATE DATABASE other TEMPLATE template0 ENCODING '` + encoding + `' LOCALE 'C' OWNER ` + database.User.Username())
	database.Path = "/other"
	return harness.NewOn(t, database.String())
}

func TestBytesThatAreNoTextCannotStallTheIntake(t *testing.T) {
	t.Parallel()
	cluster := clusterInEncoding(t, "SQL_ASCII")
	api, db := cluster.StartNode().API(), cluster.SQL()

	for arguments, problem := range map[string]string{
		`'{}', request_id => E'caf\xe9'`: "request_id must be UTF-8",
		`E'{"name":"caf\xe9"}'`:          "data must be UTF-8",
		`'{"path":"C:\école"}'`:          "data is not valid JSON",
	} {
		assert.Contains(t, db.ExpectError(`SELECT hooklog.emit('acme', 'test', 'a', `+arguments+`)`).Message, problem)
		assert.Nil(t, harness.Value[*string](db, `SELECT hooklog.try_emit('acme', 'test', 'a', `+arguments+`)`))
	}
	db.Exec(`SET hooklog.traceparent = E'caf\xe9'`)

	assert.JSONEq(t, `{"name":"café"}`, api.WaitForEvent(db.Emit("invoice.paid", `{"name":"café"}`)).Payload())
}

func TestADatabaseThatCannotHoldAllTextIsRefused(t *testing.T) {
	t.Parallel()
	cluster := clusterInEncoding(t, "LATIN1")
	cluster.SkipRebuildCheck()
	assert.Regexp(t, `HOOKLOG_DATABASE_URL: .*LATIN1.*UTF8`, cluster.RunWith(nil, "migrate").ExpectExit(1).Stderr())
}

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/settings.md")
	require.NoError(t, err)
	cluster := harness.New(t)
	cluster.SkipRebuildCheck()
	var help string
	for _, command := range []string{"serve", "publish"} { // a node's settings, and a client's
		help += cluster.Run(command, "--help").ExpectExit(0).Stdout()
	}

	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(HOOKLOG_\\w+)` \\| ([^|]*) \\|").FindAllStringSubmatch(string(manual), -1) {
		assert.NotContains(t, documented, row[1], "the manual lists a setting twice")
		documented[row[1]] = row[2]
		assert.Contains(t, help, "$"+row[1], "the manual lists a setting that does not exist")
	}
	flags := regexp.MustCompile(`(?s)--[\w-]+=(\S+).*?\(\$(HOOKLOG_\w+)\)`)
	found := 0
	for _, flag := range regexp.MustCompile(`\n +--`).Split(help, -1) {
		match := flags.FindStringSubmatch("--" + flag)
		if match == nil {
			continue
		}
		found++
		shown, name := strings.Trim(strings.TrimSuffix(match[1], ",..."), `"`), match[2]
		if assert.Contains(t, documented, name, "docs/settings.md lacks a setting") && strings.Trim(shown, "ABCDEFGHIJKLMNOPQRSTUVWXYZ:") != "" { // else a placeholder
			assert.Equal(t, "`"+shown+"`", documented[name], "the default of %s", name)
		}
	}
	assert.Equal(t, strings.Count(help, "$HOOKLOG_"), found, "settings read from the help")
}

func TestCommandsSayWhatToDoAboutTheWrongSchemaOrServer(t *testing.T) {
	t.Parallel()
	cluster := harness.NewOn(t, pgtest.NewDatabase(t)) // a pooler's sessions would predate the shadow
	cluster.SkipRebuildCheck()
	expectRefusal := func(message string, commands ...string) {
		t.Helper()
		for _, command := range commands {
			assert.Regexp(t, message, cluster.RunWith(nil, strings.Fields(command)...).ExpectExit(1).Stderr(), command)
		}
	}
	maintenance := []string{"rebuild", "rebuild --check", "reencrypt", "prune"}
	expectRefusal(`no Hooklog schema.*hooklog migrate`, maintenance...)

	cluster.Run("migrate").ExpectExit(0)
	db := cluster.SQL()
	db.Exec(`DELETE FROM hooklog.migrations WHERE version_id > 1`)
	expectRefusal(`schema version 1, .*hooklog migrate`, maintenance...)

	db.Exec(`INSERT INTO hooklog.migrations (version_id) VALUES (9999)`)
	expectRefusal(`run a newer release`, "rebuild", "migrate", "serve")

	shadowFunction(cluster, `current_setting(text) RETURNS text RETURN '130016'`)
	expectRefusal(`HOOKLOG_DATABASE_URL: this is Postgres 13, and Hooklog needs 14`, "rebuild", "migrate", "serve")
}
