package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
)

// Operator calls Hooklog with the root key, in one org's test mode, and is signed in to the dashboard.
type Operator struct {
	Org string

	url, rootKey string
	http         *http.Client
}

// SignIn returns the operator, in an org.
func (r *Rig) SignIn(ctx context.Context, org *Org) (*Operator, error) {
	jar, _ := cookiejar.New(nil) // it has no options to refuse
	o := &Operator{Org: org.name, url: "http://" + r.api.http.Addr, rootKey: r.rootKey, http: &http.Client{Jar: jar, Timeout: requestTimeout}}
	_, err := o.Do(ctx, http.MethodPost, "/dashboard/sign-in", url.Values{"key": {r.rootKey}}.Encode())
	return o, err
}

// Do sends a form or JSON, follows redirects, and returns the body of a success.
func (o *Operator) Do(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, o.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + o.rootKey}, "Hooklog-Org": {o.Org}, "Hooklog-Mode": {"test"},
		"Content-Type": {"application/x-www-form-urlencoded"}, // which the API reads as JSON
	}
	response, err := o.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: status %d: %.300s", method, path, response.StatusCode, answer)
	}
	return answer, err
}
