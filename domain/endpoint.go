package domain

// EndpointStatus says whether an endpoint gathers deliveries and gets them.
type EndpointStatus string

// The statuses of an endpoint.
const (
	Enabled  EndpointStatus = "enabled"
	Paused   EndpointStatus = "paused"
	Disabled EndpointStatus = "disabled"
)

// Why an endpoint is disabled.
const (
	DisabledManually = "manual"
	DisabledGone     = "gone"
	DisabledFailing  = "sustained_failure"
)

// What the body of a request holds.
const (
	FormatEnvelope = "envelope"
	FormatThin     = "thin"
	FormatData     = "data"
)

// How requests are signed.
const (
	SigningHMAC    = "hmac"
	SigningEd25519 = "ed25519"
)

// ManagedByAlerts marks the endpoint that follows an org's alert_webhook_url.
const ManagedByAlerts = "alert_webhook_url"

// Endpoint is a customer's receiver, with everything that decides what it gets and how.
type Endpoint struct {
	Meta
	URL               string         `json:"url"` // without credentials
	Description       string         `json:"description,omitempty"`
	EnabledEvents     Patterns       `json:"enabled_events"`
	Status            EndpointStatus `json:"status"`
	DisabledReason    string         `json:"disabled_reason,omitempty"`
	CircuitOpen       bool           `json:"circuit_open,omitempty"`
	ManagedBy         string         `json:"managed_by,omitempty"`
	RetryClientErrors bool           `json:"retry_client_errors,omitempty"`
	MaxConcurrency    int            `json:"max_concurrency"`
	RateLimit         float64        `json:"rate_limit,omitempty"`
	Ordered           bool           `json:"ordered,omitempty"`
	Filter            string         `json:"filter,omitempty"`
	PayloadFormat     string         `json:"payload_format"`
	Signing           string         `json:"signing"`

	// Sealed is the encrypted Credentials; the rest of this group is what may be shown of them.
	Sealed      []byte       `json:"sealed,omitempty"`
	HeaderNames []string     `json:"header_names,omitempty"`
	BasicAuth   bool         `json:"basic_auth,omitempty"`
	Auth        *AuthSummary `json:"auth,omitempty"`
	PublicKey   string       `json:"public_key,omitempty"`

	// A change to the whole backlog is one of these marks. It holds at once,
	// and a sweep then brings the schedule in line, a page at a time.
	CutOff     Position `json:"cut_off,omitempty"`     // deliveries opened before it have failed
	Recovered  Position `json:"recovered,omitempty"`   // retries scheduled before it are due
	SweepAsked Position `json:"sweep_asked,omitempty"` // zero once the sweep is done

	HealthFrom Position `json:"health_from,omitempty"` // failures before it do not count
	Warned     Position `json:"warned,omitempty"`      // the start of the last incident that admins were warned of
}

// Kind implements Object.
func (*Endpoint) Kind() Kind { return KindEndpoint }

// NewEndpoint is an endpoint with every default.
func NewEndpoint(scope Scope) *Endpoint {
	return &Endpoint{
		Meta:          Meta{ID: NewID(EndpointPrefix), Scope: scope},
		EnabledEvents: Patterns{"*"}, Status: Enabled, MaxConcurrency: 64,
		PayloadFormat: FormatEnvelope, Signing: SigningHMAC,
	}
}

// Gathers reports whether the endpoint takes on new deliveries.
func (e *Endpoint) Gathers() bool { return !e.Deleted && e.Status != Disabled }

// Sends reports whether attempts may start.
func (e *Endpoint) Sends() bool { return !e.Deleted && e.Status == Enabled }

// Wants reports whether the endpoint subscribes to the event.
func (e *Endpoint) Wants(event *Event) bool {
	return e.Number != event.About && e.EnabledEvents.Subscribe(event.Type)
}

// CutOffReason is why the deliveries from before CutOff failed.
func (e *Endpoint) CutOffReason() string {
	if e.Deleted {
		return ReasonEndpointDeleted
	}
	return ReasonEndpointDisabled
}

// Follow sets the marks that follow from how the endpoint has changed, and
// returns the type of the own event that reports it, if one does.
func (e *Endpoint) Follow(before *Endpoint, now Position) (report string) {
	if e.Status != Disabled {
		e.DisabledReason = ""
	}
	switch {
	case before.Gathers() && !e.Gathers():
		e.CutOff, e.SweepAsked, e.CircuitOpen = now, now, false
		if e.Deleted {
			return ""
		}
		return EndpointDisabledType
	case !before.Gathers() && e.Gathers():
		e.HealthFrom = now
		return EndpointEnabledType
	case e.URL != before.URL: // the old receiver's failures say nothing of the new one
		e.HealthFrom, e.CircuitOpen = now, false
	}
	if before.CircuitOpen && !e.CircuitOpen || e.Recovered != before.Recovered {
		e.Recovered, e.SweepAsked = now, now
	}
	switch {
	case e.CircuitOpen == before.CircuitOpen:
		return ""
	case e.CircuitOpen:
		return CircuitOpenedType
	default:
		return CircuitClosedType
	}
}

// Lanes is the number of groups in which endpoints are leased to nodes.
const Lanes = 64

// Lane is the group of the endpoint with this number.
func Lane(endpoint Position) int {
	const goldenRatio = 0x9E3779B97F4A7C15 // spreads numbers that are close together
	return int(uint64(endpoint) * goldenRatio >> 32 % Lanes)
}
