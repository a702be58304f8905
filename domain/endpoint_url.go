package domain

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// unfitForRequestLine matches what people paste into a query, and a browser would encode.
var unfitForRequestLine = regexp.MustCompile(`[^!-~]+`)

// ParseURL checks a URL that Hooklog is to call, and takes its credentials out
// as a Basic Authorization value. No error repeats the URL, which may hold them.
func ParseURL(param, text, mode string) (target *url.URL, basicAuth string, err error) {
	text = strings.TrimSpace(text)
	if err := CheckText(param, text, MaxURLBytes); err != nil {
		return nil, "", err
	}
	target, err = url.Parse(text)
	if err != nil || defaultPorts[target.Scheme] == "" || target.Hostname() == "" {
		return nil, "", InvalidParam(param,
			"must be an absolute http or https URL, such as https://example.com/hooks, with any special characters in its credentials percent-encoded")
	}
	if port, err := strconv.ParseUint(Port(target), 10, 16); err != nil || port == 0 {
		return nil, "", InvalidParam(param, "must have a port from 1 to 65535")
	}
	if mode == Live && target.Scheme != "https" {
		return nil, "", InvalidParam(param, "must be HTTPS in live mode")
	}
	if user := target.User; user.String() != "" {
		password, _ := user.Password()
		basicAuth = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
	}
	target.User, target.Fragment, target.RawFragment = nil, "", ""
	target.RawQuery = unfitForRequestLine.ReplaceAllStringFunc(target.RawQuery, url.PathEscape)
	return target, basicAuth, nil
}

// ClearsCredentials reports whether a URL has an @ with nothing before it, as in https://@example.com.
func ClearsCredentials(text string) bool {
	target, err := url.Parse(strings.TrimSpace(text))
	return err == nil && target.User != nil && target.User.String() == ""
}

// Port is the port that a URL names or implies.
func Port(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

// SameOrigin reports whether two stored URLs share scheme, host and port.
func SameOrigin(a, b string) bool {
	x, errX := url.Parse(a)
	y, errY := url.Parse(b)
	return errX == nil && errY == nil &&
		x.Scheme == y.Scheme && strings.EqualFold(x.Hostname(), y.Hostname()) && Port(x) == Port(y)
}
