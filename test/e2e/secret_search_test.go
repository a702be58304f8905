package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
	"github.com/hooklog/hooklog/test/pgtest"
)

func TestSecretsAreOnlyInTheAnswersThatCreateThem(t *testing.T) {
	t.Parallel()
	const brought, password, headerValue = "brought-signing-secret", "p@ss-in-the-url", "custom-header-value"
	const salt = "idempotency-key-of-the-create" // with it, the request's hash would confirm a guess at the password
	cluster := harness.Start(t)
	root := cluster.API()
	key := root.IssueKey("acme", "test", "owner")
	api := root.WithKey(key.Key)
	places := map[string]string{}
	keep := func(response *harness.Response) *harness.Response {
		places[response.String()] = fmt.Sprint(response.Header) + string(response.Body)
		return response
	}

	// The receiver fails, and echoes all that it knows.
	receiver := cluster.NewReceiver(func(w http.ResponseWriter, r *http.Request) {
		_, heard, _ := r.BasicAuth()
		http.Error(w, fmt.Sprintln("echo:", r.Header.Get("Authorization"), heard, r.Header.Get("X-Token"), brought), http.StatusBadRequest)
	})
	url := withUserinfo(receiver.URL, "user:p%40ss-in-the-url")
	fields := harness.Object{"secret": brought, "headers": harness.Object{"X-Token": headerValue}}
	// With an idempotency key, the secret must be given again without being kept in clear.
	endpoint := api.WithHeader("Idempotency-Key", salt).CreateEndpoint(url, fields)
	made := api.CreateEndpoint(cluster.NewReceiver().URL)
	rolled := rollSecret(api.WithHeader("Idempotency-Key", "roll"), made, 0)
	require.Equal(t, brought, endpoint.Secret)

	event := api.Publish("invoice.paid", `{"note":"no secret"}`)
	delivery := api.WaitForOutcome(event, endpoint)
	require.Contains(t, delivery.Attempts[0].ResponseBody, "echo:")
	keep(api.Post("/v1/webhook_endpoints/"+endpoint.ID+"/test", nil)).Expect(http.StatusOK)
	keep(changeEndpoint(api, endpoint, harness.Object{"url": url, "headers": fields["headers"]})).Expect(http.StatusOK)
	keep(root.Do(http.MethodPut, "/v1/orgs/acme", harness.Object{"alert_webhook_url": withUserinfo(cluster.NewTLSReceiver().URL, "user:"+password)})).Expect(http.StatusOK)
	for _, refused := range []any{
		harness.Object{"url": url + "\x7f"},
		harness.Object{"url": strings.Replace(url, "http", "ftp", 1)},
		harness.Object{"url": url, "secret": []string{brought}},
		harness.Object{"url": url, "headers": harness.Object{"X-Token: " + headerValue: ""}},
		harness.Object{"url": url, "headers": harness.Object{"X-Token": headerValue + "\n."}},
		harness.Object{"url": url, "secrets": brought},
		`{"url":"` + url + `","max_concurrency":1e30,"secret":"` + brought + `"}`,
		`{"secret":"` + brought + `"`,
	} {
		assert.Equal(t, 4, keep(api.Post("/v1/webhook_endpoints", refused)).Status/100, "%v", refused)
	}
	keep(api.WithKey(key.Key + "x").Get("/v1/events")).Expect(http.StatusUnauthorized)

	ids := strings.NewReplacer("events/{id}", "events/"+event.ID, "endpoints/{id}", "endpoints/"+endpoint.ID,
		"deliveries/{id}", "deliveries/"+delivery.ID, "orgs/{id}", "orgs/acme", "/stream", "")
	for _, route := range readAPISpec(t, api).routes() {
		if path, read := strings.CutPrefix(route, "GET "); read {
			keep(root.In("", "").Get(ids.Replace(path)))
		}
	}
	cluster.Node().Stop()
	places["the node's output"] = cluster.Node().Stderr() + cluster.Node().Stdout()
	places["the dump"] = harness.RunPostgresProgram(t, "pg_dump", pgtest.AdminURL(t, cluster.DatabaseURL))
	require.True(t, reveals(places["the dump"], "no secret"), "the search cannot even find a payload")

	secrets := []string{
		brought, password, "p%40ss-in-the-url", "user:" + password, headerValue, salt,
		strings.TrimPrefix(key.Key, "sk_test_"), harness.RootKey, decodeBase64(t, harness.EncryptionKey),
		decodeBase64(t, strings.TrimPrefix(made.Secret, "whsec_")), made.Secret, decodeBase64(t, strings.TrimPrefix(rolled, "whsec_")), rolled,
	}
	for place, text := range places {
		for _, secret := range secrets {
			assert.False(t, reveals(text, secret), "%q is in %s", secret, place)
		}
	}
}
