package domain_test

import (
	"bufio"
	"net/textproto"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hooklog/hooklog/domain"
)

var acmeHeaders = domain.NewHeaderNames("acme")

func TestAReservedHeaderIsRefusedInAnyCase(t *testing.T) {
	reserved := rapid.StringMatching(` ?(?i:host|content-length|transfer-encoding|acme-signature|acme-event-id|webhook-signature) ?`)
	rapid.Check(t, func(t *rapid.T) {
		_, err := acmeHeaders.ParseCustom(map[string]string{reserved.Draw(t, "name"): "x"})
		requireRefusal(t, err, "headers")
	})
}

func TestCustomHeadersAreMadeCanonicalAndMayNotRepeat(t *testing.T) {
	headers, err := acmeHeaders.ParseCustom(map[string]string{"USER-agent": " Acme/2\t", "hooklog-event": ""})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"User-Agent": "Acme/2", "Hooklog-Event": ""}, headers)

	_, err = acmeHeaders.ParseCustom(map[string]string{"x-a": "1", "X-A": "2"})
	requireRefusal(t, err, "headers")
	_, err = acmeHeaders.ParseCustom(map[string]string{"X-A": strings.Repeat("a", domain.MaxHeaderBytes+1)})
	requireRefusal(t, err, "headers")
}

func FuzzParseCustomHeaders(f *testing.F) {
	f.Add("x-token", " a b ")
	f.Add("X-A", "a\r\nHost: b")
	f.Add("X-A: b\r\nHost", "c")
	f.Add("", "é")
	f.Fuzz(func(t *testing.T, name, value string) {
		headers, err := acmeHeaders.ParseCustom(map[string]string{name: value})
		if err != nil {
			requireRefusal(t, err, "headers")
		}
		for name, value := range headers {
			read, err := textproto.NewReader(bufio.NewReader(strings.NewReader(name + ": " + value + "\r\n\r\n"))).ReadMIMEHeader()
			require.NoError(t, err)
			require.Equal(t, textproto.MIMEHeader{name: {value}}, read, "a receiver must read one header, the same")
		}
	})
}
