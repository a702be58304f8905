package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

var (
	devKey   = regexp.MustCompile(`sk_test_[\w-]+`)
	curlLine = regexp.MustCompile(`(?m)^curl .*\n`)
)

func TestDevModeWorksFromWhatItPrintsAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	cluster := harness.StartDev(t)
	node, receiver := cluster.Node(), cluster.NewReceiver()
	key, curl := readWelcome(t, node)
	api := cluster.API().WithKey(key)
	endpoint := api.CreateEndpoint(receiver.URL)

	paste := exec.CommandContext(t.Context(), "sh", "-c", curl)
	paste.Env = []string{"PATH=" + os.Getenv("PATH")} // the line must need nothing else
	output, err := paste.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "evt_")

	event := receiver.Wait(1)[0].Event(t)
	assert.Equal(t, "default", event.Org)

	node.Restart()

	keyAfterRestart, _ := readWelcome(t, node)
	assert.Equal(t, key, keyAfterRestart)
	assert.Equal(t, event, api.Event(event.ID))
	assert.NoError(t, receiver.WaitForEvent(api.Publish("invoice.paid", `{}`).ID).Verify(endpoint.Secret))
}

func TestDevModeIsNeverChosenByDefault(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	cluster.SkipRebuildCheck()

	serve := cluster.RunWith(harness.Env{"HOOKLOG_DATABASE_URL": "", "HOOKLOG_DATA_DIR": t.TempDir()}, "serve")

	assert.Positive(t, serve.ExitCode())
	assert.Contains(t, serve.Stderr(), "HOOKLOG_DATABASE_URL")
}

// readWelcome returns the key and the curl line that `serve --dev` prints.
func readWelcome(t *testing.T, node *harness.Node) (key, curl string) {
	t.Helper()
	harness.WaitFor(t, "the curl line", func() bool { return curlLine.MatchString(node.Stdout()) })

	welcome := node.Stdout()
	lines := curlLine.FindAllString(welcome, -1)
	require.Len(t, lines, 1)
	require.Contains(t, lines[0], node.URL()+"/")
	require.Regexp(t, devKey, welcome)
	return devKey.FindString(welcome), lines[0]
}
