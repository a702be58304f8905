package hooklog_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	hooklog "github.com/hooklog/hooklog/sdk/go"
)

const vectorsFile = "../vectors.json"

type vector struct {
	Name, Result, Secret, Body string
	Now                        int64
	HeaderPrefix               string `json:"header_prefix"`
	Headers                    map[string]string
}

func readVectors(t *testing.T) (vectors []vector) {
	text, err := os.ReadFile(vectorsFile)
	require.NoError(t, err)
	var file struct {
		Defaults vector
		Vectors  []json.RawMessage
	}
	require.NoError(t, json.Unmarshal(text, &file))
	for _, overrides := range file.Vectors {
		v := file.Defaults
		require.NoError(t, json.Unmarshal(overrides, &v))
		vectors = append(vectors, v)
	}
	require.NotEmpty(t, vectors)
	return vectors
}

func (v vector) verifier(t *testing.T, moreSecrets ...string) *hooklog.Verifier {
	verifier, err := hooklog.NewVerifier(append(moreSecrets, v.Secret)...)
	require.NoError(t, err)
	verifier.HeaderPrefix, verifier.Now = v.HeaderPrefix, func() time.Time { return time.Unix(v.Now, 0) }
	return verifier
}

func (v vector) header() http.Header {
	header := http.Header{}
	for name, value := range v.Headers {
		header.Set(name, value)
	}
	return header
}

func TestVerifierPassesTheVectors(t *testing.T) {
	refusals := map[string]error{
		"unsigned": hooklog.ErrUnsigned, "malformed": hooklog.ErrMalformed, "mismatch": hooklog.ErrMismatch, "stale": hooklog.ErrStale,
	}
	for _, v := range readVectors(t) {
		t.Run(v.Name, func(t *testing.T) {
			webhook, err := v.verifier(t).Verify(v.header(), []byte(v.Body))

			require.ErrorIs(t, err, refusals[v.Result])
			if v.Result == "valid" {
				assert.Equal(t, v.Headers["webhook-id"], webhook.ID)
			}
		})
	}
}

func TestTheReceiversGuidePrintsTheVectors(t *testing.T) {
	vectors, err := os.ReadFile(vectorsFile)
	require.NoError(t, err)
	guide, err := os.ReadFile("../../docs/receiving.md")
	require.NoError(t, err)

	assert.True(t, strings.Contains(string(guide), "```json\n"+string(vectors)+"```"), "copy sdk/vectors.json into docs/receiving.md")
}

func TestVerifierNeedsAUsableSecret(t *testing.T) {
	for _, secrets := range [][]string{nil, {""}, {"whsec_"}, {"whpk_not-a-key-at-all"}} {
		_, err := hooklog.NewVerifier(secrets...)
		assert.Error(t, err, secrets)
	}
}

func TestMiddlewareLetsOnlyVerifiedRequestsThrough(t *testing.T) {
	v := readVectors(t)[0]
	v.Secret += "\r\n"
	verifier := v.verifier(t, "some-other-long-secret")
	verifier.MaxBodyBytes = 100
	var seen []string
	handler := verifier.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		event, _ := hooklog.FromContext(r.Context()).Event()
		seen = append(seen, event.ID, string(body))
	}))

	for body, status := range map[string]int{v.Body: 200, "{}": 400, strings.Repeat(" ", 101): 413} {
		request, response := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
		request.Header = v.header()
		handler.ServeHTTP(response, request)
		assert.Equal(t, status, response.Code)
	}
	assert.Equal(t, []string{"evt_1", v.Body}, seen)
}

func TestTheSDKCompilesOnlyTheStandardLibraryAndTheSignatureCode(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	require.NoError(t, err)

	assert.Equal(t, []string{"github.com/hooklog/hooklog/domain/signature", "github.com/hooklog/hooklog/sdk/go"}, strings.Fields(string(packages)))
}
