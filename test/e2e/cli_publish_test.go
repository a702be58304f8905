package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/hooklog/hooklog/test/harness"
)

func (s shell) payloads() (payloads []string) {
	for _, event := range s.API().Events() {
		payloads = append(payloads, event.Payload())
	}
	return payloads
}

func numberedLine(n int) string { return fmt.Sprintf(`{"type":"tick","data":{"n":%d}}`+"\n", n) }

func TestPublishCommandPublishesOneEvent(t *testing.T) {
	const data = `{"z":1.10,"a":"<é\u00e9>","big":12345678901234567890}`
	withShells(t, map[string]func(*testing.T, shell){
		"byte for byte, from anywhere": func(t *testing.T, sh shell) {
			sh.ok("publish", "a.b", data, "--version", "7", "--request-id", "req_mine", "--resource-url", "https://example.com/1")
			sh.ok("publish", "a.b", "@"+sh.file("\uFEFF\r\n"+data+"\r\n"))
			piped := sh.command("publish", "a.b", "-")
			piped.Stdin = strings.NewReader(data)
			require.NoError(t, piped.Run())

			assert.Equal(t, []string{data, data, data}, sh.payloads())
			assert.Contains(t, sh.API().Events()[0].JSON, `"request_id":"req_mine","resource_url":"https://example.com/1"`)
			assert.Equal(t, "7", sh.API().Events()[0].Version)
		},
		"once for a key": func(t *testing.T, sh shell) {
			assert.Equal(t, sh.ok("publish", "a.b", "{}", "--idempotency-key", "k"), sh.ok("publish", "a.b", "{}", "--idempotency-key", "k"))
			assert.Len(t, sh.API().Events(), 1)
		},
		"from the catalog": func(t *testing.T, sh shell) {
			sh.API().Do(http.MethodPut, "/v1/event_types/order.shipped", `{"example":{"id":"or_1"}}`).Expect(200)

			sh.ok("publish", "order.shipped", "--example")
			assert.Contains(t, sh.fails(1, "publish", "order.lost", "--example"), "no such event type")
			assert.Equal(t, []string{`{"id":"or_1"}`}, sh.payloads())
		},
	})
}

func TestPublishCommandPublishesAFile(t *testing.T) {
	withShells(t, map[string]func(*testing.T, shell){
		"in order, with progress, and once however often it is run": func(t *testing.T, sh shell) {
			var lines, want []string
			for n := range 2100 {
				lines, want = append(lines, numberedLine(n%2000)), append(want, fmt.Sprintf(`{"n":%d}`, n%2000))
			}
			path := sh.file(strings.Join(lines, ""))

			first := sh.start("publish", "-f", path).ExpectExit(0)
			assert.Equal(t, "Published 2100.\n", first.Stdout())
			assert.Regexp(t, `Line \d+: \d+ published`, first.Stderr())
			assert.Subset(t, sh.object("publish", "-f", path), harness.Object{"published": 0.0, "repeated": 2100.0})
			assert.Equal(t, want, sh.payloads())
		},
		"anew under another label": func(t *testing.T, sh shell) {
			path := sh.file(numberedLine(1))
			sh.ok("publish", "-f", path)
			sh.ok("publish", "-f", path, "--label", "again")
			assert.Len(t, sh.API().Events(), 2)
		},
		"however it was saved": func(t *testing.T, sh shell) {
			clean := numberedLine(1) + `{"type":"a.b","data":{"name":"Zoë"},"request_id":"req_1"}` + "\n"
			utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
			require.NoError(t, err)

			for i, saved := range []string{"\uFEFF" + strings.ReplaceAll(clean, "\n", " \r\n\r\n"), utf16, strings.TrimSpace(clean), clean} {
				assert.Subset(t, sh.object("publish", "-f", sh.file(saved)), harness.Object{"published": 2.0 - float64(2*min(i, 1)), "repeated": float64(2 * min(i, 1))})
			}
			assert.Equal(t, []string{`{"n":1}`, `{"name":"Zoë"}`}, sh.payloads())
		},
		"up to a bad line, and the rest once that is mended": func(t *testing.T, sh shell) {
			stopped := sh.start("publish", "-f", sh.file(numberedLine(1)+"\n"+`{"type":"not a type","data":{}}`+"\n"+numberedLine(3))).ExpectExit(1)
			assert.Contains(t, stopped.Stderr(), "line 3: type must be")
			assert.Equal(t, []string{`{"n":1}`}, sh.payloads())

			sh.ok("publish", "-f", sh.file(numberedLine(1)+numberedLine(2)+numberedLine(3)))
			assert.Equal(t, []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}, sh.payloads())
		},
		"past every kind of bad line, if asked": func(t *testing.T, sh shell) {
			keyed := `{"type":"a.b","data":{},"idempotency_key":"k"}`
			bad := [][2]string{
				{`{"type":"a.b","data":{`, "does not end on this line"},
				{`{"type":"a.b","data":{}}` + "\r" + `{"type":"a.b","data":{}}`, "bare CR"},
				{`{"type":"a.b"}`, "data is missing"},
				{`{"type":"a.b","data":[]}`, "data must be a JSON object"},
				{`{"type":"a.b","data":{},"edition":"2"}`, "edition"},
				{`{"type":"a.b","data":{},"version":2}`, "version must be a string"},
				{`{"type":"a.b","data":{}},`, "follows the object"},
				{`[{"type":"a.b","data":{}}]`, "jq -c"},
				{"{\"type\":\"a.b\",\"data\":{\"name\":\"Zo\xeb\"}}", "not UTF-8"},
				{`{"type":"c.d","data":{},"idempotency_key":"k"}`, "idempotency key"},
				{`{"type":"a.b","data":{"s":"` + strings.Repeat("x", 1<<20) + `"}}`, "the limit is"},
			}
			content := keyed + "\n" + keyed + "\n"
			for _, line := range bad {
				content += line[0] + "\n"
			}

			run := sh.start("publish", "--keep-going", "--json", "-f", sh.file(content+numberedLine(1))).ExpectExit(1)

			for i, line := range bad {
				assert.Regexp(t, fmt.Sprintf(`(?m)^line %d: .*%s`, i+3, line[1]), run.Stderr())
			}
			assert.JSONEq(t, `{"published":2,"repeated":1,"bad_lines":[3,4,5,6,7,8,9,10,11,12,13]}`, run.Stdout())
			assert.Equal(t, []string{`{}`, `{"n":1}`}, sh.payloads())
		},
		"from a pipe, without waiting for its end": func(t *testing.T, sh shell) {
			command := sh.command("publish")
			pipe, err := command.StdinPipe()
			require.NoError(t, err)
			require.NoError(t, command.Start())

			fmt.Fprint(pipe, numberedLine(1))
			harness.WaitFor(t, "the first line", func() bool { return len(sh.API().Events()) == 1 })
			fmt.Fprint(pipe, numberedLine(2))
			require.NoError(t, pipe.Close())

			require.NoError(t, command.Wait())
			assert.Len(t, sh.API().Events(), 2)
		},
	})
}
