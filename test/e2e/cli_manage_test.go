package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestEndpointsCommand(t *testing.T) {
	withShells(t, map[string]func(*testing.T, shell){
		"sets every field, and changes only those given": func(t *testing.T, sh shell) {
			receiver, moved := sh.NewReceiver(), sh.NewReceiver()
			created := sh.object("endpoints", "create", receiver.URL, "--description", "Billing", "--events", "invoice.*,a.b", "--events", "c.d",
				"-H", "X-Team: a, b", "--status", "paused", "--retry-client-errors", "--max-concurrency", "3", "--rate-limit", "2.5", "--ordered",
				"--filter", "sequence > 0", "--payload-format", "thin", "--signing", "ed25519", "--secret", "a-secret-from-elsewhere")
			id := created["id"].(string)
			want := harness.Object{
				"url": receiver.URL, "description": "Billing", "enabled_events": []any{"invoice.*", "a.b", "c.d"}, "header_names": []any{"X-Team"},
				"status": "paused", "retry_client_errors": true, "max_concurrency": 3.0, "rate_limit": 2.5, "ordered": true,
				"filter": "sequence > 0", "payload_format": "thin", "signing": "ed25519",
			}
			assert.Subset(t, created, want)
			want["description"] = ""
			assert.Subset(t, sh.object("endpoints", "update", id, "--description", ""), want)

			assert.Equal(t, "enabled", sh.object("endpoints", "enable", id)["status"])
			sh.ok("endpoints", "test", id)
			assert.Equal(t, "a, b", receiver.Wait(1)[0].Header.Get("X-Team"))
			assert.NoError(t, receiver.Wait(1)[0].VerifyStripe("a-secret-from-elsewhere"))

			assert.Subset(t,
				sh.object("endpoints", "update", id, "--url", moved.URL, "--clear-headers", "--no-ordered", "--no-retry-client-errors", "--rate-limit", "0", "--filter", ""),
				harness.Object{"url": moved.URL, "header_names": []any{}, "ordered": false, "retry_client_errors": false, "rate_limit": nil, "filter": nil})
		},
		"sets and clears auth": func(t *testing.T, sh shell) {
			receiver, tokens := sh.NewTLSReceiver(), sh.NewReceiver(harness.Status(500))
			certificate, key := anyKeyPair(t)
			created := sh.object("endpoints", "create", receiver.URL, "--client-cert", sh.file(certificate), "--client-key", sh.file(key),
				"--oauth2-token-url", tokens.URL, "--oauth2-client-id", "app", "--oauth2-client-secret", "hush", "--oauth2-scopes", "a,b", "--oauth2-audience", "api")
			id := created["id"].(string)

			assert.Contains(t, created["auth"], "client_certificate")
			sh.fails(1, "endpoints", "test", id)
			assert.Contains(t, string(tokens.Wait(1)[0].Body), "scope=a+b")
			assert.Contains(t, string(tokens.Wait(1)[0].Body), "audience=api")
			assert.Nil(t, sh.object("endpoints", "update", id, "--clear-auth")["auth"])
			sh.ok("endpoints", "test", id)
		},
		"pauses, rolls, disables and deletes": func(t *testing.T, sh shell) {
			receiver := sh.NewReceiver()
			endpoint := sh.API().CreateEndpoint(receiver.URL)

			assert.Equal(t, "paused", sh.object("endpoints", "pause", endpoint.ID)["status"])
			secret := strings.TrimSpace(sh.ok("endpoints", "roll", endpoint.ID, "--overlap", "0", "--print-secret"))
			sh.ok("endpoints", "resume", endpoint.ID)
			request := receiver.WaitForEvent(sh.API().Publish("a.b", `{}`).ID)
			assert.NoError(t, request.Verify(secret))
			assert.Error(t, request.VerifyStripe(endpoint.Secret))

			assert.Equal(t, "disabled", sh.object("endpoints", "disable", endpoint.ID)["status"])
			assert.Equal(t, []string{endpoint.ID}, sh.ids("endpoints"))
			sh.ok("endpoints", "delete", endpoint.ID)
			assert.Empty(t, sh.API().Endpoints())
		},
		"tries a filter": func(t *testing.T, sh shell) {
			small, large := sh.API().Publish("a.b", `{"amount":1}`), sh.API().Publish("a.b", `{"amount":5000}`)

			assert.Regexp(t, large.ID+`.* true .*\n`+small.ID+`.* false `, sh.ok("endpoints", "try-filter", "data.object.amount > 1000"))
		},
	})
}

// anyKeyPair borrows the certificate of net/http's test servers, as PEM.
func anyKeyPair(t *testing.T) (certificate, key string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func TestDeliveriesCommandListsShowsRedeliversAndSkips(t *testing.T) {
	t.Parallel()
	sh := newShell(t, harness.Start(t))
	api := sh.API()
	endpoint := api.CreateEndpoint(sh.NewReceiver(harness.Body(400, "no such customer"), harness.OK).URL)
	paused := api.CreateEndpoint(sh.NewReceiver().URL, harness.Object{"status": "paused"})
	event := api.Publish("invoice.paid", `{"id":"in_123"}`)
	failed := api.WaitForOutcome(event, endpoint)

	assert.Len(t, sh.ids("deliveries", "--resource-id", "in_123"), 2)
	assert.Equal(t, []string{failed.ID}, sh.ids("deliveries", "--status", "failed", "--event", event.ID))
	assert.Regexp(t, `\n1 +\S+ +first +failed +400 .*no such customer`, sh.ok("deliveries", "show", failed.ID))

	sh.ok("deliveries", "redeliver", failed.ID)
	assert.Equal(t, "succeeded", api.WaitForOutcome(event, endpoint).Status)
	sh.fails(1, "deliveries", "redeliver", failed.ID)

	sh.ok("deliveries", "skip", sh.ids("deliveries", "--endpoint", paused.ID)[0])
	assert.Equal(t, "failed", api.WaitForOutcome(event, paused).Status)
}

func TestReplayCommand(t *testing.T) {
	withShells(t, map[string]func(*testing.T, shell){
		"shows progress until the end": func(t *testing.T, sh shell) {
			events := sh.API().PublishMany("invoice.paid", 3)
			sh.API().Publish("user.created", `{}`)
			release := make(chan struct{})
			receiver := sh.NewReceiver(harness.HoldUntil(release))
			endpoint := sh.API().CreateEndpoint(receiver.URL)
			args := []string{"replay", "--since", "2h", "--include-earlier", "--types", "invoice.*", "--endpoint", endpoint.ID}

			assert.Equal(t, 3.0, sh.object(append(args, "--dry-run")...)["total"])
			assert.Empty(t, sh.ids("replay", "list"))

			replay := sh.start(args...)
			awaitStderr(t, replay, "0 of 3 succeeded")
			close(release)
			assert.Regexp(t, `succeeded +3\n`, replay.ExpectExit(0).Stdout())
			assert.Subset(t, receiver.EventIDs(), harness.IDs(events))
		},
		"fails if a delivery does": func(t *testing.T, sh shell) {
			sh.API().Publish("invoice.paid", `{}`)
			sh.API().CreateEndpoint(sh.NewReceiver(harness.Status(400)).URL)

			assert.Contains(t, sh.fails(1, "replay", "--since", "2020-01-01", "--include-earlier"), "1 of 1 deliveries failed")
		},
		"can be left running, and canceled": func(t *testing.T, sh shell) {
			sh.API().Publish("invoice.paid", `{}`)
			sh.API().CreateEndpoint(sh.NewReceiver().URL, harness.Object{"status": "paused"})
			id := sh.object("replay", "--since", "1d", "--include-earlier", "--no-wait")["id"].(string)

			assert.Equal(t, "running", sh.object("replay", "show", id)["status"])
			sh.ok("replay", "cancel", id)
			assert.Contains(t, sh.fails(1, "replay", "show", id, "--wait"), "canceled")
		},
	})
}

func awaitStderr(t *testing.T, process *harness.Process, text string) {
	t.Helper()
	harness.WaitFor(t, process.String()+" to say "+text, func() bool { return strings.Contains(process.Stderr(), text) })
}
