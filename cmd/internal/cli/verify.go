package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/signature"
	hooklog "github.com/hooklog/hooklog/sdk/go"
)

type verifyCommand struct {
	Body      string   `arg:"" optional:"" default:"-" help:"A file with the request's body. The default is standard input."`
	Secret    string   `required:"" env:"WEBHOOK_SECRET" help:"The endpoint's secret, or its whpk_ public key."`
	Signature string   `placeholder:"t=…,v1=…" help:"The value of Hooklog-Signature."`
	Header    []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header of the request. Repeat it for more."`
	IgnoreAge bool     `help:"Accept a request that was signed more than 5 minutes ago."`
	JSON      bool     `help:"Print JSON."`
}

func (verifyCommand) Help() string {
	return `It needs no server. If the signature does not match, it tries the usual mistakes and names the one that it finds.

Examples:

  hooklog verify body.json --secret whsec_… --signature 't=1798902245,v1=5257a8…'
  hooklog verify body.json --secret whpk_… --ignore-age \
    -H 'webhook-id: evt_…' -H 'webhook-timestamp: 1798902245' -H 'webhook-signature: v1a,hnO3f9…'`
}

func (c *verifyCommand) Run() error {
	header, err := parseHeaders(c.Header)
	if err != nil {
		return err
	}
	if strings.HasPrefix(c.Signature, "v1,") || strings.HasPrefix(c.Signature, "v1a,") {
		return errors.New("that is a webhook-signature: give it with --header, and webhook-id and webhook-timestamp too")
	}
	if c.Signature != "" { // people paste the header's name along with it
		header.Set("Hooklog-Signature", strings.TrimSpace(c.Signature[strings.Index(c.Signature, ":")+1:]))
	}
	if len(header) == 0 {
		return errors.New("give the request's signature with --signature, or its headers with --header")
	}
	body, err := readBytes(c.Body)
	if err != nil {
		return err
	}

	verdict := c.judge(capture{secret: strings.TrimSpace(c.Secret), header: header, body: body})
	switch {
	case c.JSON && verdict != nil:
		err = printJSON(object{"valid": false, "reason": verdict.Error()})
	case c.JSON:
		err = printJSON(object{"valid": true})
	case verdict == nil:
		_, err = fmt.Println("The signature is right.")
	}
	return errors.Join(verdict, err)
}

func (c *verifyCommand) judge(request capture) error {
	webhook, err := request.verify()
	if errors.Is(err, hooklog.ErrMismatch) {
		return fmt.Errorf("the signature does not match: %s", request.diagnose())
	}
	if age := time.Since(webhook.SignedAt); err == nil && !c.IgnoreAge && age.Abs() > hooklog.DefaultTolerance {
		return fmt.Errorf("the signature is right, but it was made at %s, %s from now, and receivers allow %s: check the clock, or give --ignore-age",
			webhook.SignedAt.Format(time.RFC3339), age.Abs().Round(time.Second), hooklog.DefaultTolerance)
	}
	return err
}

// capture is a request as the user saved it.
type capture struct {
	secret string
	header http.Header
	body   []byte
}

// verify leaves the timestamp's age to the caller, and finds the header prefix by itself.
func (c capture) verify() (hooklog.Webhook, error) {
	verifier, err := hooklog.NewVerifier(c.secret)
	if err != nil {
		return hooklog.Webhook{}, err
	}
	verifier.Tolerance = math.MaxInt64
	for _, name := range slices.Sorted(maps.Keys(c.header)) {
		if prefix, found := strings.CutSuffix(name, "-Signature"); found && strings.HasPrefix(c.header.Get(name), "t=") {
			verifier.HeaderPrefix = prefix
		}
	}
	return verifier.Verify(c.header, c.body)
}

// diagnose undoes each common mistake in turn, to see whether the signature then matches.
func (c capture) diagnose() string {
	unmarked, _ := io.ReadAll(asText(bytes.NewReader(c.body)))
	var compact bytes.Buffer
	_ = json.Compact(&compact, unmarked) // if it is not JSON, nothing will match
	unescaped := jsontext.Value(bytes.Clone(unmarked))
	_ = unescaped.Format(domain.AsSent...)
	var quoted string
	_ = json.Unmarshal(c.body, &quoted)

	for _, guess := range []struct {
		secret  string
		body    []byte
		mistake string
	}{
		{c.secret, bytes.TrimSpace(c.body), "the body has gained a line break or spaces at an end, as editors and echo add; it matches without them"},
		{c.secret, bytes.TrimSpace(unmarked), "the body was saved with a byte-order mark; it matches without it"},
		{c.secret, compact.Bytes(), "the body was reformatted; verify the bytes as they arrive, before parsing them"},
		{c.secret, []byte(htmlEscapes.Replace(compact.String())), "the body was parsed and encoded again, which escaped <, > or &; verify the bytes as they arrive"},
		{c.secret, unescaped, "the body was parsed and encoded again, which escaped letters or slashes; verify the bytes as they arrive"},
		{c.secret, []byte(quoted), "the body was encoded once more, as a JSON string; verify the bytes as they arrive"},
		{signature.SecretPrefix + c.secret, c.body, "the secret lacks its whsec_ prefix, which is part of it"},
		{strings.Trim(c.secret, `"'`), c.body, "the secret has quotes around it"},
	} {
		if _, err := (capture{guess.secret, c.header, guess.body}).verify(); err == nil {
			return guess.mistake
		}
	}
	switch {
	case len(c.body) == 0:
		return "the body is empty; a framework may have consumed it before it was saved"
	case !utf8.Valid(unmarked):
		return "the body is not UTF-8, as every webhook is; it was saved in another encoding"
	case strings.HasPrefix(c.secret, "sk_"):
		return "the secret is an API key; give the endpoint's secret, which starts with whsec_"
	case strings.HasPrefix(c.secret, signature.PublicKeyPrefix) && !strings.Contains(c.header.Get(signature.StandardHeader), "v1a,"):
		return "a public key checks only a v1a signature in webhook-signature, and there is none; set the endpoint's signing to ed25519"
	default:
		return "either the secret is another one (each endpoint has its own, as has `hooklog listen`, and a roll replaces it), " +
			"or the body or headers were changed"
	}
}

// htmlEscapes undoes what Go's and Rails's JSON encoders do.
var htmlEscapes = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
