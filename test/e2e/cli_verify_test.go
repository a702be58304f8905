package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v85/webhook"

	"github.com/hooklog/hooklog/test/harness"
)

func TestVerifyCommandSaysWhyASignatureDoesNotMatch(t *testing.T) {
	t.Parallel()
	sh := newShell(t, harness.Start(t, harness.Env{"HOOKLOG_HEADER_PREFIX": "Acme"}))
	receiver := sh.NewReceiver()
	endpoint := sh.object("endpoints", "create", receiver.URL, "--signing", "ed25519")
	request := receiver.WaitForEvent(sh.API().Publish("invoice.paid", `{"note":"a<b","name":"Zoë"}`).ID)
	secret, publicKey, body := endpoint["secret"].(string), endpoint["public_key"].(string), string(request.Body)
	header := func(name string) string { return "--header=" + name + ": " + request.Header.Get(name) }
	var indented, escaped bytes.Buffer
	require.NoError(t, json.Indent(&indented, request.Body, "", "  "))
	json.HTMLEscape(&escaped, request.Body)

	sh.ok("verify", sh.file(body), "--secret", secret, "--signature", request.Header.Get("Acme-Signature"))
	sh.ok("verify", sh.file(body), "--secret", secret, "--signature", "Acme-Signature: "+request.Header.Get("Acme-Signature"))
	assert.Contains(t, sh.fails(1, "verify", sh.file(body), "--secret", secret, "--signature", request.Header.Get("webhook-signature")), "--header")
	sh.ok("verify", sh.file(body), "--secret", publicKey, header("webhook-id"), header("webhook-timestamp"), header("webhook-signature"))
	assert.Equal(t, true, sh.object("verify", sh.file(body), "--secret", secret, header("Acme-Signature"))["valid"])

	for _, test := range []struct{ secret, body, says string }{
		{secret, body + "\r\n", "line break"},
		{secret, "\uFEFF" + body, "byte-order mark"},
		{secret, indented.String(), "reformatted"},
		{secret, escaped.String(), "encoded again"},
		{secret, strings.NewReplacer("ë", `\u00eb`, `":`, `": `).Replace(body), "escaped letters"},
		{secret, strconv.Quote(body), "as a JSON string"},
		{secret, strings.Replace(body, "a<b", "caf\xe9", 1), "not UTF-8"},
		{secret, "", "body is empty"},
		{strings.TrimPrefix(secret, "whsec_"), body, "lacks its whsec_ prefix"},
		{`"` + secret + `"`, body, "quotes"},
		{"sk_test_0123456789abcdef", body, "API key"},
		{publicKey, body, "v1a"},
		{secret + "x", body, "secret is another one"},
	} {
		assert.Contains(t, sh.fails(1, "verify", sh.file(test.body), "--secret", test.secret, header("Acme-Signature")), test.says)
	}

	then := time.Now().Add(-time.Hour)
	old := []string{"verify", sh.file(body), "--secret", secret, "--signature", fmt.Sprintf("t=%d,v1=%x", then.Unix(), stripe.ComputeSignature(then, request.Body, secret))}
	assert.Contains(t, sh.fails(1, old...), "the signature is right, but")
	sh.ok(append(old, "--ignore-age")...)
}
