package domain

import (
	"cmp"
	"encoding/base64"
	"html"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hooklog/hooklog/domain/signature"
)

// shortestHidden spares values such as "true" or "v2", which are no secret and occur by chance.
const shortestHidden = 6

// WriteOnly lists the values that must never be shown again, longest first, in
// each form that a receiver might echo them.
func (c *Credentials) WriteOnly() (forms []string) {
	for _, value := range c.secretValues() {
		if len(value) >= shortestHidden {
			forms = append(forms, Echoes(value)...)
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(forms)
}

func (c *Credentials) secretValues() (values []string) {
	for _, secret := range c.Secrets {
		values = append(values, secret.Value, signature.StandardSecret(secret.Value))
	}
	for _, header := range append(slices.Collect(maps.Values(c.Headers)), c.BasicAuth) {
		scheme, token, _ := strings.Cut(header, " ")
		values = append(values, header, token)
		if userinfo, err := base64.StdEncoding.DecodeString(token); err == nil && scheme == "Basic" {
			user, password, _ := strings.Cut(string(userinfo), ":")
			values = append(values, cmp.Or(password, user)) // a name on its own is a token
		}
	}
	auth := cmp.Or(c.Auth, new(Auth))
	if grant := auth.OAuth2; grant != nil {
		basic := url.QueryEscape(grant.ClientID) + ":" + url.QueryEscape(grant.ClientSecret)
		values = append(values, grant.ClientSecret, base64.StdEncoding.EncodeToString([]byte(basic)))
	}
	if auth.ClientCertificate != nil {
		values = append(values, auth.ClientCertificate.PrivateKey)
	}
	return values
}

// jsonDialects are how common JSON encoders escape ASCII. Base64 has / and +, so they matter to most tokens.
var jsonDialects = []*strings.Replacer{
	strings.NewReplacer(`\`, `\\`, `"`, `\"`),
	strings.NewReplacer(`\`, `\\`, `"`, `\"`, `/`, `\/`),                                                                     // PHP
	strings.NewReplacer(`\`, `\\`, `"`, `\"`, `<`, `\u003c`, `>`, `\u003e`, `&`, `\u0026`),                                   // Go, Rails
	strings.NewReplacer(`\`, `\\`, `"`, `\"`, `<`, `\u003c`, `>`, `\u003e`, `&`, `\u0026`, `'`, `\u0027`, `=`, `\u003d`),     // Gson
	strings.NewReplacer(`\`, `\\`, `"`, `\u0022`, `<`, `\u003C`, `>`, `\u003E`, `&`, `\u0026`, `'`, `\u0027`, `+`, `\u002B`), // .NET
}

// Echoes are the ways in which a response may spell a value: as it is, or escaped for JSON, a URL or HTML.
func Echoes(value string) []string {
	forms := []string{value, url.QueryEscape(value), html.EscapeString(value)}
	for _, dialect := range jsonDialects {
		forms = append(forms, dialect.Replace(value))
	}
	return forms
}
