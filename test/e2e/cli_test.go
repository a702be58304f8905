package e2e

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// shell runs client commands against a cluster, in its org.
type shell struct {
	*harness.Cluster
	t   *testing.T
	env harness.Env
}

// newShell is in an org of its own.
func newShell(t *testing.T, cluster *harness.Cluster) shell {
	cluster = cluster.Subtest(t)
	return shell{cluster, t, harness.Env{
		"HOOKLOG_URL": cluster.Node().URL(), "HOOKLOG_KEY": harness.RootKey, "HOOKLOG_ORG": cluster.Org, "HOOKLOG_DATA_DIR": t.TempDir(),
	}}
}

// withShells runs subtests that share a cluster.
func withShells(t *testing.T, tests map[string]func(*testing.T, shell)) {
	t.Parallel()
	cluster := harness.Start(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(t, newShell(t, cluster)) })
	}
}

func (s shell) with(env harness.Env) shell {
	s.env = maps.Clone(s.env)
	maps.Copy(s.env, env)
	return s
}

func (s shell) start(args ...string) *harness.Process { return s.RunWith(s.env, args...) }

// ok returns what a command that must succeed prints.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	return s.start(args...).ExpectExit(0).Stdout()
}

// fails returns a command's complaint.
func (s shell) fails(status int, args ...string) string {
	s.t.Helper()
	return s.start(args...).ExpectExit(status).Stderr()
}

func (s shell) object(args ...string) (object harness.Object) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.ok(append(args, "--json")...)), &object))
	return object
}

// ids returns those of a list.
func (s shell) ids(args ...string) (ids []string) {
	s.t.Helper()
	for _, item := range s.object(args...)["data"].([]any) {
		ids = append(ids, item.(harness.Object)["id"].(string))
	}
	return ids
}

func (s shell) file(content string) string {
	path := filepath.Join(s.t.TempDir(), "input")
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// command is for tests that need standard input or a terminal.
func (s shell) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), harness.Binary(s.t), args...)
	command.Env = []string{"GORACE=atexit_sleep_ms=0"}
	for name, value := range s.env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

func (s shell) onTerminal(args ...string) string {
	command := s.command(args...)
	terminal, err := pty.Start(command)
	require.NoError(s.t, err)
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal) // Linux ends it with EIO
	_ = command.Wait()                // the tests look at the screen
	return string(screen)
}

func TestClientCommandsFindThePrivateInstance(t *testing.T) {
	t.Parallel()
	cluster := harness.StartDev(t)
	key, _ := readWelcome(t, cluster.Node())
	sh, receiver := shell{cluster, t, harness.Env{}}, cluster.NewReceiver()

	secret := strings.TrimSpace(sh.ok("endpoints", "create", receiver.URL, "--print-secret"))
	id := sh.object("publish", "invoice.paid", `{"id":"in_1"}`)["id"].(string)

	assert.NoError(t, receiver.WaitForEvent(id).Verify(secret))
	assert.Equal(t, []string{id}, harness.IDs(cluster.API().WithKey(key).Events()))
	assert.Empty(t, sh.ids("events", "--org", "other"))
	assert.Empty(t, sh.ids("events", "--live"))

	elsewhere := cluster.NewReceiver()
	assert.Contains(t, sh.fails(1, "events", "--server", elsewhere.URL), "HOOKLOG_KEY")
	assert.Empty(t, elsewhere.Requests(), "the private key went to another server")
}

func TestEventsCommand(t *testing.T) {
	withShells(t, map[string]func(*testing.T, shell){
		"filters": func(t *testing.T, sh shell) {
			paid, created := sh.API().Publish("invoice.paid", `{"id":"in_1"}`), sh.API().Publish("user.created", `{"id":"u_1"}`)

			assert.Equal(t, []string{paid.ID}, sh.ids("events", "--types", "invoice.*, order.*"))
			assert.Equal(t, []string{created.ID}, sh.ids("events", "list", "--resource-id", "u_1"))
			assert.Equal(t, []string{paid.ID}, sh.ids("events", "--request-id", paid.RequestID))
			assert.Equal(t, []string{created.ID, paid.ID}, sh.ids("events", "--since", "2h"))
			assert.Equal(t, []string{created.ID}, sh.ids("events", "--since", created.CreatedAt.In(time.FixedZone("", 7200)).Format(time.RFC3339Nano)))
			assert.Empty(t, sh.ids("events", "--until", "1d"))
			assert.Regexp(t, `^ID +SEQUENCE +CREATED_AT +TYPE +DATA\n`+created.ID+` +2 +\S+ +user.created +{"id":"u_1"}\n`, sh.ok("events"))
		},
		"pages past the API's limit": func(t *testing.T, sh shell) {
			ids := harness.IDs(sh.API().PublishMany("tick", 1003))

			assert.Equal(t, ids, sh.ids("events", "--all", "--oldest-first"))
			assert.Equal(t, ids[1:1002], sh.ids("events", "-n", "1001", "--oldest-first", "--starting-after", ids[0]))
			assert.Equal(t, true, sh.object("events")["has_more"])
		},
		"shows, replays and erases": func(t *testing.T, sh shell) {
			receiver := sh.NewReceiver()
			early := sh.API().Publish("invoice.paid", `{}`)
			endpoint := sh.API().CreateEndpoint(receiver.URL)
			event := sh.API().Publish("invoice.paid", `{"z":1.10,"a":"<private>"}`)
			sh.API().WaitForOutcome(event, endpoint)

			assert.Equal(t, event.JSON+"\n", sh.ok("events", "show", event.ID, "--json"))
			assert.Contains(t, sh.fails(1, "events", "replay", early.ID), "--endpoint")
			assert.Contains(t, sh.ok("events", "replay", event.ID), endpoint.ID)
			assert.Equal(t, event.ID, receiver.Wait(2)[1].EventID())
			sh.ok("events", "erase", event.ID)
			assert.NotContains(t, sh.API().Event(event.ID).JSON, "private")
		},
	})
}

func TestClientCommandsKeepEscapeCodesFromTheTerminal(t *testing.T) {
	t.Parallel()
	sh := newShell(t, harness.Start(t))
	const codes = "\x1b]0;title\x07\u009b2J\u202e"
	endpoint := sh.API().CreateEndpoint(sh.NewReceiver(harness.Body(400, codes+"\nforged row")).URL, harness.Object{"description": codes})
	event := sh.API().Publish("invoice.paid", "{\"note\":\"\u009b2J\u202e\"}")
	delivery := sh.API().WaitForOutcome(event, endpoint)
	impostor := sh.NewReceiver(harness.Body(403, `{"detail":"\u001b[2J\u009b2J"}`))

	for _, args := range [][]string{
		{"endpoints"}, {"endpoints", "show", endpoint.ID}, {"endpoints", "test", endpoint.ID}, {"deliveries", "show", delivery.ID},
		{"events"}, {"events", "--json"}, {"events", "show", event.ID, "--json"}, {"events", "--server", impostor.URL},
	} {
		screen := sh.onTerminal(args...)
		assert.Contains(t, screen, `\u009b2J`, args)
		assert.False(t, strings.ContainsAny(screen, "\x1b\x07\u009b\u202e"), "%v printed %q", args, screen)
		assert.NotContains(t, screen, "\nforged", args)
	}
}

func TestClientCommandsExplainMistakes(t *testing.T) {
	t.Parallel()
	sh := newShell(t, harness.Start(t))
	live := harness.Env{"HOOKLOG_KEY": sh.API().IssueKey(sh.Org, "live", "owner").Key}
	closed, _ := closedPort(t)

	for _, test := range []struct {
		env    harness.Env
		args   []string
		status int
		says   string
	}{
		{nil, []string{"events", "--since", "2"}, 2, "90m, 2h, 7d"},
		{nil, []string{"events", "--resource-id", ""}, 2, "the id is empty"},
		{nil, []string{"events", "--limit", "0"}, 2, "--all"},
		{nil, []string{"events", "show", "evt_nothing"}, 1, "no such event"},
		{nil, []string{"events", "show", "stream"}, 2, "starts with evt_"},
		{nil, []string{"endpoints", "delete", ""}, 2, "the id is empty"},
		{nil, []string{"endpoints", "update", "whep_1"}, 1, "nothing to change"},
		{nil, []string{"replay"}, 2, "--since"},
		{nil, []string{"replay", "--since", "1h", "--types", ""}, 2, "the list is empty"},
		{nil, []string{"publish", "events.jsonl"}, 2, "--file"},
		{nil, []string{"publish", "a.b", "{id:1}"}, 1, "not valid JSON"},
		{nil, []string{"listen", "--forward-to", "ftp://localhost"}, 2, "not an HTTP address"},
		{live, []string{"listen"}, 1, "--live"},
		{live, []string{"publish", "a.b", "{}"}, 1, "--live"},
		{harness.Env{"HOOKLOG_KEY": "sk_test_wrong"}, []string{"listen"}, 1, "not known"},
		{harness.Env{"HOOKLOG_ORG": ""}, []string{"publish", "a.b", "{}"}, 1, "--org"},
		{harness.Env{"HOOKLOG_URL": "", "HOOKLOG_KEY": ""}, []string{"events"}, 1, "serve --dev"},
		{harness.Env{"HOOKLOG_URL": "http://" + closed}, []string{"events"}, 1, "is Hooklog running"},
	} {
		assert.Contains(t, sh.with(test.env).fails(test.status, test.args...), test.says, test.args)
	}
	for _, name := range []string{"listen", "publish", "events", "endpoints", "deliveries", "replay", "verify"} {
		assert.Regexp(t, `Examples:\s+hooklog `+name, sh.ok(name, "--help"))
	}
}
