package domain_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hooklog/hooklog/domain"
)

func draftWith(data string) *domain.Draft {
	return &domain.Draft{Scope: domain.Scope{Org: "acme", Mode: domain.Test}, ID: "evt_1", Type: "invoice.paid", Data: []byte(data)}
}

// drawObject returns the tokens of a JSON object, with the values that a careless round trip would change.
func drawObject(t *rapid.T, depth int) []string {
	tokens := []string{"{"}
	for i := range rapid.IntRange(0, 3).Draw(t, "members") {
		if i > 0 {
			tokens = append(tokens, ",")
		}
		tokens = append(tokens, rapid.SampledFrom([]string{`"id"`, `"z"`, `"a b"`, `"data"`, `"object"`}).Draw(t, "name"), ":")
		if depth > 0 && rapid.Bool().Draw(t, "nested") {
			tokens = append(tokens, drawObject(t, depth-1)...)
		} else {
			tokens = append(tokens, rapid.SampledFrom([]string{
				`1.10`, `9007199254740993`, `-0`, `1E400`, `null`, `[]`, `"<b>& "`, `"\u0000"`, `"\ud800"`, `"\/é\u00e9"`, `"\"}}"`,
			}).Draw(t, "value"))
		}
	}
	return append(tokens, "}")
}

func TestAnEventCarriesItsDataLessOnlyTheWhitespace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tokens := drawObject(t, 3)
		draft := draftWith(strings.Join(tokens, rapid.StringMatching(`[ \t\r\n]{0,3}`).Draw(t, "space")))
		draft.RequestID = rapid.SampledFrom([]string{"", "req_1", `","data":{"object":`, `,"erased":true`}).Draw(t, "request id")
		require.NoError(t, draft.Prepare())

		event := draft.Event(1, 1)

		require.Equal(t, strings.Join(tokens, ""), string(event.Data()))
		require.False(t, event.Erased())
		for _, body := range [][]byte{event.Body, event.Thin("https://example.com"), event.ErasedBody()} {
			var envelope struct {
				RequestID string `json:"request_id"`
			}
			require.NoError(t, json.Unmarshal(body, &envelope))
			require.Equal(t, draft.RequestID, envelope.RequestID)
		}
	})
}

func TestTheResourceIDIsTheTopLevelID(t *testing.T) {
	for data, id := range map[string]string{
		`{"a":{"id":"inner"},"id":"in_1"}`: "in_1", `{"id":9007199254740993}`: "9007199254740993",
		`{"id":{"n":1}}`: "", `{"id":null}`: "", `{"id":"a\u0000"}`: "", `{}`: "",
	} {
		draft := draftWith(data)
		require.NoError(t, draft.Prepare())
		assert.Equal(t, id, draft.Event(1, 1).ResourceID, data)
	}
}

func TestAFingerprintIgnoresOnlyWhitespaceAndTheRequestID(t *testing.T) {
	fingerprint := func(data string, change func(*domain.Draft)) []byte {
		draft := draftWith(data)
		change(draft)
		require.NoError(t, draft.Prepare())
		return draft.Fingerprint()
	}
	first := fingerprint(`{"n":1}`, func(*domain.Draft) {})
	assert.Equal(t, first, fingerprint(`{ "n": 1 }`, func(d *domain.Draft) { d.RequestID = "req_2" }))
	assert.NotEqual(t, first, fingerprint(`{"n":1.0}`, func(*domain.Draft) {}))
	assert.NotEqual(t, first, fingerprint(`{"n":1}`, func(d *domain.Draft) { d.Version = "2" }))
}

func FuzzPrepare(f *testing.F) {
	for _, seed := range []string{`{"id":"a", "id":2}`, ` {"a":"\ud800"} `, `{"a":1}{}`, `{"a":01}`, `[]`, ``, "{\"a\":\"\xff\"}", `{"a":` + strings.Repeat("[", 300)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		var want bytes.Buffer
		valid := json.Compact(&want, []byte(data)) == nil && utf8.ValidString(data) && want.Bytes()[0] == '{'
		draft := draftWith(data)
		if err := draft.Prepare(); err != nil {
			tooDeep := strings.Contains(requireRefusal(t, err, "data"), "levels deep")
			require.True(t, !valid || tooDeep, "encoding/json accepts it")
			return
		}
		require.True(t, valid, "encoding/json refuses it")
		require.Equal(t, want.String(), string(draft.Event(1, 1).Data()))
	})
}
