package domain_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hooklog/hooklog/domain"
)

func TestCredentialsMoveFromAURLIntoBasicAuth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		user, password := rapid.StringMatching(`[^:]{0,20}`).Draw(t, "user"), rapid.StringN(0, 50, -1).Draw(t, "password")
		given := url.URL{Scheme: "https", User: url.UserPassword(user, password), Host: "example.com", Path: "/hooks"}

		target, basicAuth, err := domain.ParseURL("url", given.String(), domain.Live)

		require.NoError(t, err)
		require.Equal(t, "https://example.com/hooks", target.String())
		gotUser, gotPassword, _ := (&http.Request{Header: http.Header{"Authorization": {basicAuth}}}).BasicAuth()
		require.Equal(t, []string{user, password}, []string{gotUser, gotPassword})
	})
}

func TestAURLIsTidied(t *testing.T) {
	target, _, err := domain.ParseURL("url", " HTTPS://example.com/a b?q=c d#top\n", domain.Live)
	require.NoError(t, err)
	assert.Equal(t, "https://example.com/a%20b?q=c%20d", target.String())
}

var badURLs = []string{
	"", "example.com", "/hooks", "https://", "https:example.com", "ftp://u:hunter2@example.com", "http://u:hunter2@example.com",
	"https://example.com:0", "https://example.com:65536", "https://u:hunter2%@example.com", "https://example.com/\r\nHost: b",
}

func TestABadURLIsRefusedWithoutBeingRepeated(t *testing.T) {
	for _, text := range badURLs {
		_, _, err := domain.ParseURL("url", text, domain.Live)
		assert.NotContains(t, requireRefusal(t, err, "url", text), "hunter2")
	}
}

func TestAnOriginIsSchemeHostAndPort(t *testing.T) {
	assert.True(t, domain.SameOrigin("https://example.com/a", "https://EXAMPLE.com:443/b"))
	for _, other := range []string{"http://example.com:443", "https://example.com:8443", "https://a.example.com", ""} {
		assert.False(t, domain.SameOrigin("https://example.com", other), other)
	}
}

func FuzzParseURL(f *testing.F) {
	for _, seed := range append(badURLs, "https://u:p%40ss@example.com/a?b=c d#e", "https://[2001:db8::1]:8443", "https://bücher.example/é?é") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, _, err := domain.ParseURL("url", text, domain.Live)
		if err != nil {
			requireRefusal(t, err, "url")
			return
		}
		stored, err := url.Parse(target.String())
		require.NoError(t, err)
		require.Nil(t, stored.User)
		require.Equal(t, "https://"+target.Host, stored.Scheme+"://"+stored.Host, "the host that is dialled is the one that was checked")
		require.NotRegexp(t, `[\x00-\x20\x7f]`, stored.RequestURI(), "it goes into the request line as it is")
	})
}
