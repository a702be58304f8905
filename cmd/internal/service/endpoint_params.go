package service

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/filter"
)

// EndpointSettings are the fields of an endpoint that can be given on creating it and changed later.
type EndpointSettings struct {
	Description       Optional[string]            `json:"description,omitzero"`
	EnabledEvents     []string                    `json:"enabled_events,omitzero" example:"[\"invoice.*\"]" doc:"Types and families. The default, *, leaves out Hooklog's own events."`
	Headers           Optional[map[string]string] `json:"headers,omitzero" doc:"Sent with every request. Replaces all earlier ones. The values are never shown again."`
	Status            domain.EndpointStatus       `json:"status,omitempty" enum:"enabled,paused,disabled"`
	RetryClientErrors *bool                       `json:"retry_client_errors,omitempty" doc:"Retry a 4xx too, instead of failing the delivery at once."`
	MaxConcurrency    *int                        `json:"max_concurrency,omitempty" minimum:"1" maximum:"1024" doc:"The most requests under way at once. The default is 64."`
	RateLimit         Optional[float64]           `json:"rate_limit,omitzero" minimum:"0" maximum:"1000000" doc:"The most requests a second. Null or 0 is no limit."`
	Ordered           *bool                       `json:"ordered,omitempty" doc:"Send one event at a time, in sequence order."`
	Filter            Optional[string]            `json:"filter,omitzero" doc:"A CEL expression, such as data.object.amount > 1000. Only events for which it is true are sent. Null or empty is no filter."`
	Auth              Optional[domain.Auth]       `json:"auth,omitzero" doc:"OAuth2, a client certificate, or both. Replaces all earlier auth, and null clears it."`
	PayloadFormat     string                      `json:"payload_format,omitempty" enum:"envelope,thin,data"`
	Signing           string                      `json:"signing,omitempty" enum:"hmac,ed25519" doc:"ed25519 adds an asymmetric Standard Webhooks signature."`
}

// CreateEndpointParams describe a new endpoint.
type CreateEndpointParams struct {
	URL string `json:"url" example:"https://example.com/hooks" doc:"HTTPS in live mode. Credentials in it become Basic auth, and are never shown again."`
	EndpointSettings
	Secret string `json:"secret,omitempty" doc:"An existing secret to keep using, of 16 to 256 characters."`
}

// UpdateEndpointParams change the fields that they give.
type UpdateEndpointParams struct {
	URL *string `json:"url,omitempty" doc:"Within its origin it keeps its credentials, unless it gives others or a bare @. A move to another origin drops them, and needs headers and auth given again, or cleared."`
	EndpointSettings
}

// given lists the names of the fields that were given, for the audit trail.
func (p UpdateEndpointParams) given() []string {
	var fields map[string]json.RawMessage
	text, _ := json.Marshal(p) // it has passed validate, which does the same
	_ = json.Unmarshal(text, &fields)
	return slices.Sorted(maps.Keys(fields))
}

// endpointEdit is checked params. The slow checks, such as DNS, are done before the head lock is taken.
type endpointEdit struct {
	UpdateEndpointParams
	urlParam       string
	url, basicAuth string
	patterns       domain.Patterns
	headers        map[string]string
	filter         string
	auth           *domain.Auth
	authSummary    *domain.AuthSummary
}

func (s *Service) checkEdit(ctx context.Context, mode, urlParam string, params UpdateEndpointParams) (edit endpointEdit, err error) {
	edit = endpointEdit{UpdateEndpointParams: params, urlParam: urlParam}
	err = cmp.Or(
		validate(params),
		domain.CheckText("description", params.Description.Value, domain.MaxDescriptionBytes),
		checkRate(params.RateLimit.Value),
	)
	if err != nil {
		return edit, err
	}
	if edit.patterns, err = domain.ParsePatterns("enabled_events", params.EnabledEvents); err != nil {
		return edit, err
	}
	if params.EnabledEvents != nil && len(edit.patterns) == 0 {
		return edit, domain.InvalidParam("enabled_events", `must name at least one type, or "*": to stop deliveries, pause or disable the endpoint`)
	}
	if edit.filter = filter.Clean(params.Filter.Value); edit.filter != "" {
		if _, err := filter.Compile(edit.filter); err != nil {
			return edit, err
		}
	}
	if edit.auth, edit.authSummary, err = s.checkAuth(ctx, mode, params.Auth.Value); err != nil {
		return edit, err
	}
	if edit.headers, err = s.Sender.Headers.ParseCustom(params.Headers.Value); err != nil || params.URL == nil {
		return edit, err
	}
	target, basicAuth, err := domain.ParseURL(urlParam, *params.URL, mode)
	if err != nil {
		return edit, err
	}
	edit.url, edit.basicAuth = target.String(), basicAuth
	return edit, s.Sender.CheckURL(ctx, urlParam, target, mode)
}

func (s *Service) checkAuth(ctx context.Context, mode string, given domain.Auth) (*domain.Auth, *domain.AuthSummary, error) {
	auth, summary, err := given.Parse(mode)
	if auth == nil || auth.OAuth2 == nil {
		return auth, summary, err
	}
	tokenURL, _ := url.Parse(auth.OAuth2.TokenURL) // Parse has just spelled it
	return auth, summary, s.Sender.CheckURL(ctx, domain.TokenURLParam, tokenURL, mode)
}

// slowestRate is one request a day, near enough.
const slowestRate = 0.00001

func checkRate(rate float64) error {
	if rate != 0 && rate < slowestRate {
		return domain.InvalidParam("rate_limit", "must be at least %.5f a second, or 0 for no limit", slowestRate)
	}
	return nil
}

// apply changes an endpoint and its credentials.
func (e endpointEdit) apply(endpoint *domain.Endpoint, credentials *domain.Credentials) error {
	if err := e.applyURL(endpoint, credentials); err != nil {
		return err
	}
	if e.Headers.Given {
		credentials.Headers = e.headers
	}
	if e.Auth.Given {
		credentials.Auth, endpoint.Auth = e.auth, e.authSummary
	}
	if err := checkCredentialsAgree(endpoint, credentials); err != nil {
		return err
	}
	if e.Filter.Given {
		endpoint.Filter = e.filter
	}
	if e.Description.Given {
		endpoint.Description = strings.TrimSpace(e.Description.Value)
	}
	if e.patterns != nil {
		endpoint.EnabledEvents = e.patterns
	}
	if e.RateLimit.Given {
		endpoint.RateLimit = e.RateLimit.Value
	}
	if e.Status == domain.Disabled && endpoint.Status != domain.Disabled {
		endpoint.DisabledReason = domain.DisabledManually
	}
	endpoint.Status = cmp.Or(e.Status, endpoint.Status)
	endpoint.PayloadFormat = cmp.Or(e.PayloadFormat, endpoint.PayloadFormat)
	endpoint.Signing = cmp.Or(e.Signing, endpoint.Signing)
	endpoint.RetryClientErrors = *cmp.Or(e.RetryClientErrors, &endpoint.RetryClientErrors)
	endpoint.MaxConcurrency = *cmp.Or(e.MaxConcurrency, &endpoint.MaxConcurrency)
	endpoint.Ordered = *cmp.Or(e.Ordered, &endpoint.Ordered)
	return nil
}

// checkCredentialsAgree refuses credentials that could not all be sent.
func checkCredentialsAgree(endpoint *domain.Endpoint, credentials *domain.Credentials) error {
	_, hasHeader := credentials.Headers["Authorization"]
	hasBasic, auth := credentials.BasicAuth != "", cmp.Or(credentials.Auth, new(domain.Auth))
	switch {
	case hasHeader && hasBasic:
		return domain.InvalidParam("headers", "may not set Authorization when the URL holds credentials: keep one of the two (https://@host/… clears the URL's)")
	case auth.OAuth2 != nil && (hasHeader || hasBasic):
		return domain.InvalidParam("auth.oauth2",
			"sets Authorization, so it cannot go with that header or with credentials in the URL: keep one of them (https://@host/… clears the URL's)")
	case auth.ClientCertificate != nil && !strings.HasPrefix(endpoint.URL, "https:"):
		return domain.InvalidParam("auth.client_certificate", "needs an HTTPS URL")
	default:
		return nil
	}
}

// givesCredentials reports whether the URL, which must have been given, sets or clears them.
func (e endpointEdit) givesCredentials() bool {
	return e.basicAuth != "" || domain.ClearsCredentials(*e.URL)
}

// applyURL lets no write-only value follow the URL to another origin, where it could be read.
func (e endpointEdit) applyURL(endpoint *domain.Endpoint, credentials *domain.Credentials) error {
	switch {
	case e.URL == nil:
		return nil
	case domain.SameOrigin(e.url, endpoint.URL):
		if !e.givesCredentials() { // a URL is shown without them, so one that is edited comes back without them
			e.basicAuth = credentials.BasicAuth
		}
	case len(credentials.Headers) > 0 && !e.Headers.Given:
		return domain.InvalidParam(e.urlParam, "moves to another origin: give headers again, or clear them with null")
	case credentials.Auth != nil && !e.Auth.Given:
		return domain.InvalidParam(e.urlParam, "moves to another origin: give auth again, or clear it with null")
	}
	endpoint.URL, credentials.BasicAuth = e.url, e.basicAuth
	return nil
}
