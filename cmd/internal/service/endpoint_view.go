package service

import (
	"context"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/signature"
	"github.com/hooklog/hooklog/projections"
)

// Endpoint is a receiver of webhooks.
type Endpoint struct {
	ID                string                `json:"id" example:"whep_01h455vb4pex5vsknk084sn02q"`
	Object            domain.Kind           `json:"object" enum:"webhook_endpoint"`
	Org               string                `json:"org" example:"acme"`
	Livemode          bool                  `json:"livemode"`
	URL               string                `json:"url" example:"https://example.com/hooks"`
	BasicAuth         bool                  `json:"basic_auth" doc:"The URL was given with credentials."`
	Description       string                `json:"description"`
	EnabledEvents     []string              `json:"enabled_events" nullable:"false"`
	HeaderNames       []string              `json:"header_names" nullable:"false"`
	Status            domain.EndpointStatus `json:"status" enum:"enabled,paused,disabled"`
	DisabledReason    *string               `json:"disabled_reason" doc:"manual, gone or sustained_failure."`
	FailingSince      *string               `json:"failing_since" format:"date-time" doc:"The start of the current run of failures."`
	Circuit           string                `json:"circuit" enum:"closed,open" doc:"While open, the endpoint gets only probes."`
	ManagedBy         *string               `json:"managed_by" doc:"alert_webhook_url for the endpoint that follows that field of the org."`
	RetryClientErrors bool                  `json:"retry_client_errors"`
	MaxConcurrency    int                   `json:"max_concurrency" example:"64"`
	RateLimit         *float64              `json:"rate_limit"`
	Ordered           bool                  `json:"ordered"`
	Filter            *string               `json:"filter" example:"data.object.amount > 1000"`
	Auth              *domain.AuthSummary   `json:"auth,omitempty" doc:"Without its secrets. Absent if there is none."`
	PayloadFormat     string                `json:"payload_format" enum:"envelope,thin,data"`
	Signing           string                `json:"signing" enum:"hmac,ed25519"`
	PublicKey         *string               `json:"public_key" doc:"Verifies ed25519 signatures."`
	CreatedAt         string                `json:"created_at" format:"date-time"`

	Secret         string `json:"secret,omitempty" doc:"Shown only on creating the endpoint and on rolling its secret."`
	StandardSecret string `json:"standard_webhooks_secret,omitempty" doc:"The secret for Standard Webhooks libraries. It differs only if the secret was brought in another form."`
}

func endpointView(e *domain.Endpoint, health domain.Health) Endpoint {
	view := Endpoint{
		ID: e.ID, Object: domain.KindEndpoint, Org: e.Org, Livemode: e.Livemode(), URL: e.URL, BasicAuth: e.BasicAuth,
		Description: e.Description, EnabledEvents: e.EnabledEvents, HeaderNames: e.HeaderNames,
		Status: e.Status, DisabledReason: domain.OrNull(e.DisabledReason), FailingSince: domain.TimeOrNull(health.FailingSince),
		Circuit: "closed", ManagedBy: domain.OrNull(e.ManagedBy), RetryClientErrors: e.RetryClientErrors,
		MaxConcurrency: e.MaxConcurrency, RateLimit: domain.OrNull(e.RateLimit), Ordered: e.Ordered, Filter: domain.OrNull(e.Filter), Auth: e.Auth,
		PayloadFormat: e.PayloadFormat, Signing: e.Signing, PublicKey: domain.OrNull(e.PublicKey), CreatedAt: timeOf(e.Number),
	}
	if e.CircuitOpen {
		view.Circuit = "open"
	}
	return view
}

func (s *Service) viewEndpoints(ctx context.Context, more bool, endpoints ...*domain.Endpoint) (List[Endpoint], error) {
	health, err := projections.ReadHealth(ctx, s.reads(), endpoints...)
	return newList(endpoints, more, func(e *domain.Endpoint) Endpoint { return endpointView(e, health[e.Number]) }), err
}

func (s *Service) viewEndpoint(ctx context.Context, endpoint *domain.Endpoint) (Endpoint, error) {
	list, err := s.viewEndpoints(ctx, false, endpoint)
	return list.Data[0], err
}

// viewWithSecret is for the two answers that show it.
func (s *Service) viewWithSecret(ctx context.Context, endpoint *domain.Endpoint) (Endpoint, error) {
	credentials, err := s.Keyring.Open(ctx, s.reads(), endpoint)
	if err != nil {
		return Endpoint{}, err
	}
	view, err := s.viewEndpoint(ctx, endpoint)
	view.Secret = credentials.Secrets[0].Value
	view.StandardSecret = signature.StandardSecret(view.Secret)
	return view, err
}
