package dashboard

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// blankEndpoint is what the form for a new endpoint starts from.
func blankEndpoint() service.Endpoint {
	defaults := domain.NewEndpoint(domain.Scope{})
	return service.Endpoint{
		EnabledEvents: defaults.EnabledEvents, MaxConcurrency: defaults.MaxConcurrency, PayloadFormat: defaults.PayloadFormat, Signing: defaults.Signing,
	}
}

func (v *visit) newEndpoint() error {
	v.Form = endpointForm(blankEndpoint())
	return v.renderEndpointForm(blankEndpoint(), nil)
}

func (v *visit) editEndpoint() error {
	endpoint, err := v.Service.GetEndpoint(v.ctx, v.Caller, v.id())
	if err != nil {
		return err
	}
	v.Form = endpointForm(endpoint)
	return v.renderEndpointForm(endpoint, nil)
}

func (v *visit) createEndpoint() error {
	return v.submitEndpoint(blankEndpoint(), func(settings service.EndpointSettings) error {
		params := service.CreateEndpointParams{URL: v.field("url"), EndpointSettings: settings, Secret: v.field("secret")}
		endpoint, _, err := v.Service.CreateEndpoint(v.ctx, v.Caller, params, v.field("once"))
		if err != nil {
			return err
		}
		return v.renderEndpoint(endpoint, data{}) // not a redirect, which would have to carry the secret
	})
}

func (v *visit) updateEndpoint() error {
	endpoint, err := v.Service.GetEndpoint(v.ctx, v.Caller, v.id())
	if err != nil {
		return err
	}
	return v.submitEndpoint(endpoint, func(settings service.EndpointSettings) error {
		params := service.UpdateEndpointParams{EndpointSettings: settings}
		if v.field("url") != endpoint.URL {
			params.URL = new(v.field("url"))
		}
		_, err := v.Service.UpdateEndpoint(v.ctx, v.Caller, endpoint.ID, params)
		return v.finish(err, "/endpoints/"+endpoint.ID, "saved")
	})
}

// submitEndpoint saves the form or tries its filter. A refusal shows the form again as it was typed.
func (v *visit) submitEndpoint(before service.Endpoint, save func(service.EndpointSettings) error) error {
	v.Form["enabled_events"] = append(v.Form["enabled_events"], v.list("other_events")...)
	var trial *service.List[service.FilterResult]
	settings, err := v.changedSettings(endpointForm(before))
	switch {
	case err != nil:
	case v.Form.Has("try") && v.field("filter") == "":
		err = domain.InvalidParam("filter", "is empty, so every event is sent: write an expression to try")
	case v.Form.Has("try"):
		var results service.List[service.FilterResult]
		if results, err = v.Service.TryFilter(v.ctx, v.Caller, service.TryFilterParams{Filter: v.field("filter"), Types: v.Form["enabled_events"]}); err == nil {
			trial = &results
		}
	default:
		if err = save(settings); err == nil {
			return nil
		}
	}
	if err := v.keep(err); err != nil {
		return err
	}
	return v.renderEndpointForm(before, trial)
}

// typeFamily is the catalog's types that start with one word.
type typeFamily struct {
	Pattern string
	Types   []service.EventType
}

func (v *visit) renderEndpointForm(endpoint service.Endpoint, trial *service.List[service.FilterResult]) error {
	types, err := v.catalog()
	if err != nil {
		return err
	}
	var families []typeFamily
	offered := map[string]bool{"*": true}
	for _, eventType := range types {
		if eventType.Name == domain.PingType { // only the test button sends it
			continue
		}
		pattern := ""
		if family, _, dotted := strings.Cut(eventType.Name, "."); dotted {
			pattern = family + ".*"
		}
		if len(families) == 0 || families[len(families)-1].Pattern != pattern {
			families = append(families, typeFamily{Pattern: pattern})
		}
		last := &families[len(families)-1]
		last.Types, offered[pattern], offered[eventType.Name] = append(last.Types, eventType), true, true
	}
	others := slices.DeleteFunc(slices.Clone(v.Form["enabled_events"]), func(pattern string) bool { return offered[pattern] })
	v.Form.Set("other_events", strings.Join(others, ", "))
	return v.render("endpoint_form", data{"Endpoint": endpoint, "Families": families, "Trial": trial})
}

// endpointForm fills the form from an endpoint. Write-only fields stay empty.
func endpointForm(e service.Endpoint) url.Values {
	form := url.Values{
		"url": {e.URL}, "description": {e.Description}, "enabled_events": e.EnabledEvents, "filter": {*cmp.Or(e.Filter, new(""))},
		"max_concurrency": {strconv.Itoa(e.MaxConcurrency)}, "payload_format": {e.PayloadFormat}, "signing": {e.Signing},
	}
	if e.RateLimit != nil {
		form.Set("rate_limit", strconv.FormatFloat(*e.RateLimit, 'f', -1, 64))
	}
	auth := cmp.Or(e.Auth, new(domain.AuthSummary))
	if grant := auth.OAuth2; grant != nil {
		form.Set("auth.oauth2.token_url", grant.TokenURL)
		form.Set("auth.oauth2.client_id", grant.ClientID)
		form.Set("auth.oauth2.scopes", strings.Join(grant.Scopes, " "))
		form.Set("auth.oauth2.audience", grant.Audience)
	}
	for name, checked := range map[string]bool{
		"ordered": e.Ordered, "retry_client_errors": e.RetryClientErrors,
		"auth.oauth2": auth.OAuth2 != nil, "auth.client_certificate": auth.ClientCertificate != nil,
	} {
		if checked {
			form.Set(name, "on")
		}
	}
	return form
}

// changedSettings gives only the fields that differ from before, so that the
// audit trail names what was changed, and write-only values that were left empty stay.
func (v *visit) changedSettings(before url.Values) (s service.EndpointSettings, err error) {
	changed := func(name string) bool { return v.field(name) != before.Get(name) }
	if patterns := v.Form["enabled_events"]; !slices.Equal(slices.Sorted(slices.Values(patterns)), slices.Sorted(slices.Values(before["enabled_events"]))) {
		s.EnabledEvents = append([]string{}, patterns...) // not nil, so that none at all is refused
	}
	s.Description = service.Optional[string]{Given: changed("description"), Value: v.field("description")}
	s.Filter = service.Optional[string]{Given: changed("filter"), Value: v.field("filter")}
	if changed("payload_format") {
		s.PayloadFormat = v.field("payload_format")
	}
	if changed("signing") {
		s.Signing = v.field("signing")
	}
	if changed("ordered") {
		s.Ordered = new(v.Form.Has("ordered"))
	}
	if changed("retry_client_errors") {
		s.RetryClientErrors = new(v.Form.Has("retry_client_errors"))
	}
	if changed("max_concurrency") {
		limit, err := strconv.Atoi(v.field("max_concurrency"))
		if err != nil {
			return s, domain.InvalidParam("max_concurrency", "must be a whole number")
		}
		s.MaxConcurrency = &limit
	}
	rate, err := v.number("rate_limit")
	if err != nil {
		return s, err
	}
	s.RateLimit = service.Optional[float64]{Given: changed("rate_limit"), Value: rate}
	for _, form := range []url.Values{before, v.Form} {
		for name := range form {
			if strings.HasPrefix(name, "auth.") && changed(name) {
				s.Auth = service.Set(v.auth())
			}
		}
	}
	if v.field("headers") != "" || v.Form.Has("clear_headers") {
		headers, err := parseHeaders(v.field("headers"))
		s.Headers = service.Set(headers)
		return s, err
	}
	return s, nil
}

func (v *visit) auth() (auth domain.Auth) {
	if v.Form.Has("auth.oauth2") {
		auth.OAuth2 = &domain.OAuth2{
			TokenURL: v.field("auth.oauth2.token_url"), ClientID: v.field("auth.oauth2.client_id"), ClientSecret: v.field("auth.oauth2.client_secret"),
			Scopes: strings.Fields(v.field("auth.oauth2.scopes")), Audience: v.field("auth.oauth2.audience"),
		}
	}
	if v.Form.Has("auth.client_certificate") {
		auth.ClientCertificate = &domain.ClientCertificate{
			Certificate: v.field("auth.client_certificate.certificate"), PrivateKey: v.field("auth.client_certificate.private_key"),
		}
	}
	return auth
}

// parseHeaders reads one "Name: value" from each line.
func parseHeaders(text string) (map[string]string, error) {
	headers := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		name, value, found := strings.Cut(strings.TrimSpace(line), ":")
		switch _, repeated := headers[name]; {
		case name == "" && !found:
		case !found:
			return nil, domain.InvalidParam("headers", "need a colon on line %d: write each as Name: value", i+1)
		case repeated:
			return nil, domain.InvalidParam("headers", "repeat a name on line %d", i+1)
		default:
			headers[name] = value
		}
	}
	return headers, nil
}
