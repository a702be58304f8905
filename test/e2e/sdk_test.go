package e2e

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	hooklog "github.com/hooklog/hooklog/sdk/go"
	"github.com/hooklog/hooklog/test/harness"
)

func (s shell) sdk() *hooklog.Client {
	return &hooklog.Client{URL: s.Node().URL(), Key: harness.RootKey, Org: s.Org, Mode: hooklog.Test}
}

// sdkTransport stands between the SDK and the network.
type sdkTransport func(*http.Request) (*http.Response, error)

func (f sdkTransport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestGoSDKEmitsWithTheTransaction(t *testing.T) {
	t.Parallel()
	sh, ctx := newShell(t, harness.Start(t)), t.Context()
	const data = `{"z":1.10,"a":"<é>"}`
	draft := hooklog.Draft{Org: sh.Org, Type: "invoice.paid", Data: json.RawMessage(data)}
	db, err := sql.Open("pgx", sh.DatabaseURL)
	require.NoError(t, err)
	defer db.Close()

	for _, commit := range []bool{false, true} {
		_ = pgx.BeginFunc(ctx, sh.SQL().Pgx(), func(tx pgx.Tx) error {
			_, err := hooklog.Emit(ctx, tx, hooklog.Test, draft)
			if require.NoError(t, err); !commit {
				return errors.New("roll back")
			}
			return nil
		})
	}
	draft.Version, draft.RequestID, draft.ResourceURL, draft.IdempotencyKey = "2", "req_1", "https://example.com/1", "k"
	var id string
	for _, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit, (*sql.Tx).Commit} {
		tx, err := db.BeginTx(ctx, nil)
		require.NoError(t, err)
		id, err = hooklog.EmitSQL(ctx, tx, hooklog.Test, draft)
		require.NoError(t, errors.Join(err, end(tx)))
	}

	last := sh.API().WaitForEvent(id)
	assert.Equal(t, []string{"2", "req_1", "https://example.com/1"}, []string{last.Version, last.RequestID, last.ResourceURL})
	assert.Equal(t, []string{data, data}, sh.payloads())
	_, err = hooklog.EmitSQL(ctx, db, hooklog.Test, hooklog.Draft{Type: "a.b", Data: struct{}{}})
	assert.ErrorContains(t, err, "org must be")
}

func TestGoSDKClient(t *testing.T) {
	draft := hooklog.Draft{Type: "a.b", Data: map[string]int{"n": 1}}
	withShells(t, map[string]func(*testing.T, shell){
		"publishes once though answers are lost": func(t *testing.T, sh shell) {
			client, calls := sh.sdk(), 0
			client.Transport = sdkTransport(func(r *http.Request) (*http.Response, error) {
				response, err := http.DefaultTransport.RoundTrip(r)
				if calls++; err == nil && calls%2 == 1 {
					return nil, errors.Join(io.ErrUnexpectedEOF, response.Body.Close())
				}
				return response, err
			})

			event, err := client.Publish(t.Context(), draft)
			require.NoError(t, err)
			batch, err := client.PublishBatch(t.Context(), []hooklog.Draft{draft, draft})
			require.NoError(t, err)

			assert.Equal(t, []string{event.ID, batch[0].ID, batch[1].ID}, harness.IDs(sh.API().Events()))
			assert.Equal(t, 4, calls)
		},
		"heeds Retry-After, and retries neither refusals nor redirects": func(t *testing.T, sh shell) {
			server := sh.NewReceiver(harness.Header(429, "Retry-After", "1"), harness.Header(301, "Location", sh.Node().URL()+"/v1/events"))
			client := sh.sdk()
			client.URL = server.URL

			_, err := client.Publish(t.Context(), draft)
			assert.ErrorContains(t, err, "301")
			require.Len(t, server.Requests(), 2)
			assert.GreaterOrEqual(t, server.Requests()[1].At.Sub(server.Requests()[0].At), time.Second)

			_, err = sh.sdk().Publish(t.Context(), hooklog.Draft{Type: "not a type", Data: struct{}{}})
			refusal, _ := errors.AsType[*hooklog.Error](err)
			require.NotNil(t, refusal)
			assert.Equal(t, []any{422, "type"}, []any{refusal.Status, refusal.Param})
		},
		"resumes from a cursor that came before any event": func(t *testing.T, sh shell) {
			ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
			defer cancel()
			var cursor string
			first, stop := context.WithCancel(ctx)
			defer stop()
			for _, err := range sh.sdk().Stream(first, hooklog.StreamOptions{OnCursor: func(given string) { cursor = given; stop() }}) {
				require.ErrorIs(t, err, context.Canceled)
			}

			missed := sh.API().Publish("a.b", `{}`)
			for event, err := range sh.sdk().Stream(ctx, hooklog.StreamOptions{After: cursor}) {
				require.NoError(t, err)
				assert.Equal(t, missed.ID, event.ID)
				break
			}
		},
		"streams with no gap and no repeat over a link that keeps breaking": func(t *testing.T, sh shell) {
			client, want := sh.sdk(), []string(nil)
			client.Transport = sdkTransport(func(r *http.Request) (*http.Response, error) {
				response, err := http.DefaultTransport.RoundTrip(r)
				if err == nil { // in the middle of the third event
					response.Body = struct {
						io.Reader
						io.Closer
					}{io.LimitReader(response.Body, 1000), response.Body}
				}
				return response, err
			})
			ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
			defer cancel()
			var breaks int

			var got []string
			for event, err := range client.Stream(ctx, hooklog.StreamOptions{
				OnConnect: func() {
					if want == nil {
						want = harness.IDs(sh.API().PublishMany("a.b", 20))
					}
				},
				OnDisconnect: func(error) { breaks++ },
			}) {
				require.NoError(t, err)
				if got = append(got, event.ID); len(got) == len(want) {
					break
				}
			}
			assert.Equal(t, want, got)
			assert.Greater(t, breaks, 3)
		},
	})
}

func TestGoSDKVerifiesRealDeliveries(t *testing.T) {
	t.Parallel()
	sh := newShell(t, harness.Start(t, harness.Env{"HOOKLOG_HEADER_PREFIX": "Acme"}))
	receiver := sh.NewReceiver()
	endpoint := sh.object("endpoints", "create", receiver.URL, "--signing", "ed25519")
	rolled := sh.object("endpoints", "roll", endpoint["id"].(string))
	request := receiver.WaitForEvent(sh.API().Publish("invoice.paid", `{"name":"Zoë"}`).ID)
	stripped := http.Header{"Acme-Signature": request.Header["Acme-Signature"]}

	for _, test := range []struct {
		secret any
		header http.Header
	}{
		{endpoint["secret"], request.Header}, {rolled["secret"], request.Header}, {rolled["secret"], stripped},
		{endpoint["public_key"], request.Header}, {rolled["public_key"], request.Header},
	} {
		verifier, err := hooklog.NewVerifier(test.secret.(string))
		require.NoError(t, err)
		verifier.HeaderPrefix = "Acme"
		_, err = verifier.Verify(test.header, request.Body)
		assert.NoError(t, err, test)
	}
}
