package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

const grantSecret = "the-client-secret-of-the-grant"

func withGrant(tokenURL string) harness.Object {
	return harness.Object{"auth": harness.Object{"oauth2": harness.Object{
		"token_url": tokenURL, "client_id": "hooks", "client_secret": grantSecret + "\n", "scopes": []string{"a", "b"}, "audience": "api",
	}}}
}

// issueTokens gives issued/token-1, issued/token-2 and so on to the right client.
func issueTokens(lifeSeconds int) harness.Reply {
	var issued atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "hooks" || secret != grantSecret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tokenAnswer(http.StatusOK, fmt.Sprintf(`{"access_token":"issued/token-%d","token_type":"bearer","expires_in":%d}`, issued.Add(1), lifeSeconds))(w, r)
	}
}

func tokenAnswer(status int, body string) harness.Reply {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		harness.Body(status, body)(w, r)
	}
}

func authorizationsAt(receiver *harness.Receiver) (values []string) {
	for _, request := range receiver.Requests() {
		values = append(values, request.Header.Get("Authorization"))
	}
	return values
}

func TestOAuth2(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, noRetries, harness.Env{allowSetting: "127.0.0.1/32"})

	t.Run("one token serves a burst and outlasts a change; no secret is shown or stored in the clear", func(t *testing.T) {
		t.Parallel()
		cluster := cluster.Subtest(t)
		api, tokens := cluster.API(), cluster.NewReceiver(issueTokens(3600))
		receiver := cluster.NewReceiver(func(w http.ResponseWriter, r *http.Request) {
			token := r.Header.Get("Authorization")
			_, _ = io.WriteString(w, token+" "+strings.ReplaceAll(token, "/", `\/`)+" "+grantSecret)
		})
		endpoint := api.CreateEndpoint(receiver.URL, withGrant(tokens.URL))
		api.PublishMany("invoice.paid", 30)
		receiver.Wait(30)
		setControls(api, endpoint, harness.Object{"description": "changed"}).Expect(http.StatusOK)
		delivery := api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)

		assert.Equal(t, "Bearer issued/token-1", authorizationsAt(receiver)[30])
		require.Len(t, tokens.Requests(), 1)
		form, err := url.ParseQuery(string(tokens.Requests()[0].Body))
		require.NoError(t, err)
		assert.Equal(t, url.Values{"grant_type": {"client_credentials"}, "scope": {"a b"}, "audience": {"api"}}, form)

		assert.Equal(t, "Bearer [redacted] Bearer [redacted] [redacted]", delivery.Attempts[0].ResponseBody)
		assert.Equal(t, harness.Object{"token_url": tokens.URL, "client_id": "hooks", "scopes": []any{"a", "b"}, "audience": "api"},
			controlsOf(api, endpoint).Auth["oauth2"])
		assert.Empty(t, foundInDump(t, cluster, grantSecret, "issued/token-1"))
		assert.NotContains(t, cluster.Node().Stderr(), grantSecret)
	})

	t.Run("a 401 renews the token once, within the attempt", func(t *testing.T) {
		t.Parallel()
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver(harness.Status(401), harness.OK, harness.Status(401))
		endpoint := api.CreateEndpoint(receiver.URL, withGrant(cluster.NewReceiver(issueTokens(3600)).URL))

		renewed := api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)
		refused := api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)

		assert.Equal(t, []any{"succeeded", 1}, []any{renewed.Status, renewed.AttemptCount})
		assert.Equal(t, []any{"client_error", 1}, []any{refused.FailureReason, refused.AttemptCount})
		assert.Equal(t, []string{"Bearer issued/token-1", "Bearer issued/token-2", "Bearer issued/token-2", "Bearer issued/token-3"}, authorizationsAt(receiver))
	})

	t.Run("a token about to expire is replaced", func(t *testing.T) {
		t.Parallel()
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, withGrant(cluster.NewReceiver(issueTokens(1)).URL))
		for range 2 {
			api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)
		}
		assert.Equal(t, []string{"Bearer issued/token-1", "Bearer issued/token-2"}, authorizationsAt(receiver))
	})

	t.Run("no token is a retryable attempt with its cause", func(t *testing.T) {
		t.Parallel()
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoints := map[string]harness.Endpoint{}
		for cause, reply := range map[string]harness.Reply{
			`answered 400 with the error "invalid_client"`: tokenAnswer(400, `{"error":"invalid_client"}`),
			"answered 307":                    harness.Header(307, "Location", receiver.URL),
			"no usable access_token":          tokenAnswer(200, `{"access_token":"a\r\nX-Injected: 1"}`),
			"holds no usable":                 harness.Body(200, "<html>"),
			"timeout: no response within 10s": harness.Hang,
		} {
			endpoints[cause] = api.CreateEndpoint(receiver.URL, withGrant(cluster.NewReceiver(reply).URL))
		}
		cluster.DNS.Script("tokens.example.test", "127.0.0.1", "127.0.0.2")
		endpoints["address refused: 127.0.0.2"] = api.CreateEndpoint(receiver.URL, withGrant(receiver.URLAt("tokens.example.test")))
		event := api.Publish("invoice.paid", `{}`)

		for cause, endpoint := range endpoints {
			delivery := api.WaitForAttempts(event, endpoint, 1)
			assert.Equal(t, "pending", delivery.Status, cause)
			assert.Contains(t, delivery.Attempts[0].Error, "OAuth2 token request failed: ")
			assert.Contains(t, delivery.Attempts[0].Error, cause)
		}
		assert.Empty(t, receiver.Requests())
	})

	t.Run("settings that cannot work are refused", func(t *testing.T) {
		t.Parallel()
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"headers": harness.Object{"authorization": "Bearer fixed"}})
		certificate, _ := newClientIdentity(t, "sender")
		for param, fields := range map[string]harness.Object{
			"auth.oauth2.token_url":     withGrant(receiver.URLAt("127.0.0.2")),
			"auth.oauth2":               withGrant(receiver.URL),
			"auth.client_certificate":   certificate,
			"auth.oauth2.client_secret": {"auth": harness.Object{"oauth2": harness.Object{"token_url": receiver.URL, "client_id": "hooks"}}},
		} {
			assert.Equal(t, param, setControls(api, endpoint, fields).ExpectProblem(http.StatusUnprocessableEntity).Param)
		}
		assert.Nil(t, controlsOf(api, endpoint).Auth)
	})

	t.Run("auth does not follow the URL to another origin", func(t *testing.T) {
		t.Parallel()
		cluster := cluster.Subtest(t)
		api, grant, elsewhere := cluster.API(), withGrant(cluster.NewTLSReceiver(issueTokens(3600)).URL), cluster.NewTLSReceiver()
		endpoint := api.CreateEndpoint(cluster.NewReceiver().URL, grant)
		problem := setControls(api, endpoint, harness.Object{"url": elsewhere.URL}).ExpectProblem(http.StatusUnprocessableEntity)
		assert.Contains(t, problem.Detail, "give auth again")
		setControls(api, endpoint, harness.Object{"url": elsewhere.URL, "auth": nil}).Expect(http.StatusOK)
		tryEndpoint(api, endpoint, harness.Object{})

		live := api.In(cluster.Org, "live")
		live.Do(http.MethodPut, "/v1/orgs/"+cluster.Org, harness.Object{"alert_webhook_url": cluster.NewTLSReceiver().URL}).Expect(http.StatusOK)
		alerts := live.Endpoints()[0]
		setControls(live, alerts, grant).Expect(http.StatusOK)
		live.Do(http.MethodPut, "/v1/orgs/"+cluster.Org, harness.Object{"alert_webhook_url": elsewhere.URL}).Expect(http.StatusOK)
		tryEndpoint(live, alerts, harness.Object{})

		assert.Equal(t, []string{"", ""}, authorizationsAt(elsewhere))
		assert.Nil(t, controlsOf(live, alerts).Auth)
	})
}

// newClientIdentity returns endpoint fields with a new certificate, saved as Windows would, and its key alone.
func newClientIdentity(t *testing.T, name string) (fields harness.Object, keyPEM string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour)}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	save := func(kind string, der []byte) string {
		return "\uFEFF" + strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "\n", "\r\n")
	}
	keyPEM = save("PRIVATE KEY", keyDER)
	return harness.Object{"auth": harness.Object{"client_certificate": harness.Object{
		"certificate": save("CERTIFICATE", certificateDER), "private_key": keyPEM,
	}}}, keyPEM
}

func TestEachEndpointPresentsItsOwnCertificateAndNoOthers(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, noRetries)
	api := cluster.API()
	receiver := cluster.NewReceiverWith(func(server *httptest.Server) {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{cluster.Certificate()}, ClientAuth: tls.RequireAnyClientCert}
		server.StartTLS()
	}, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	})
	first, key := newClientIdentity(t, "first")
	second, _ := newClientIdentity(t, "second")
	renewed, _ := newClientIdentity(t, "renewed")
	a, b, without := api.CreateEndpoint(receiver.URL, first), api.CreateEndpoint(receiver.URL, second), api.CreateEndpoint(receiver.URL)

	for _, nameOfA := range []string{"first", "renewed"} { // the second time, connections are waiting to be reused
		event := api.Publish("invoice.paid", `{}`)
		assert.Equal(t, nameOfA, api.WaitForOutcome(event, a).Attempts[0].ResponseBody)
		assert.Equal(t, "second", api.WaitForOutcome(event, b).Attempts[0].ResponseBody)
		assert.Equal(t, "TLS handshake failed: certificate required", api.WaitForAttempts(event, without, 1).Attempts[0].Error)
		setControls(api, a, renewed).Expect(http.StatusOK)
	}
	assert.Subset(t, controlsOf(api, b).Auth["client_certificate"], harness.Object{"subject": "CN=second"})
	assert.Empty(t, foundInDump(t, cluster, strings.Split(key, "\r\n")[2]))

	second["auth"].(harness.Object)["client_certificate"].(harness.Object)["private_key"] = key
	assert.Contains(t, setControls(api, b, second).ExpectProblem(http.StatusUnprocessableEntity).Detail, "does not match")
}
