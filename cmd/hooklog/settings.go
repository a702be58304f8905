package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hooklog/hooklog/cmd/internal/dashboard"
	"github.com/hooklog/hooklog/dispatch/wire"
	"github.com/hooklog/hooklog/domain"
)

// settings are a node's flags and environment variables.
type settings struct {
	databaseSettings
	encryptionSettings
	mailSettings
	RootKey string `env:"HOOKLOG_ROOT_KEY" placeholder:"KEYS" help:"The operator's key, 24 characters or more. Comma-separated to rotate."`

	Listen    string   `env:"HOOKLOG_LISTEN" default:"127.0.0.1:8484" help:"The address to serve on."`
	PublicURL string   `name:"public-url" env:"HOOKLOG_PUBLIC_URL" placeholder:"URL" help:"Where users reach Hooklog. Derived from the listen address by default."`
	Roles     []string `env:"HOOKLOG_ROLES" default:"api,dispatch" help:"api alone records events and sends nothing; dispatch alone sends, and serves only health and metrics."`

	FrameAncestors string `env:"HOOKLOG_FRAME_ANCESTORS" placeholder:"ORIGINS" help:"The sites that may show the portal in a frame, such as https://app.example.com."`

	MetricsListen string        `env:"HOOKLOG_METRICS_LISTEN" placeholder:"HOST:PORT" help:"A second address, for /metrics with no key and the health routes."`
	StopDelay     time.Duration `env:"HOOKLOG_STOP_DELAY" default:"0s" help:"How long a stopping node goes on serving while /readyz fails."`

	AllowPrivateWebhooks domain.AddressPolicy `env:"HOOKLOG_ALLOW_PRIVATE_WEBHOOKS" placeholder:"NETWORKS" help:"true, or the private networks that endpoints may be in."`
	DNSServer            string               `name:"dns-server" env:"HOOKLOG_DNS_SERVER" placeholder:"HOST:PORT" help:"Resolves receivers' names, in place of the system's resolver."`
	EgressProxy          string               `env:"HOOKLOG_EGRESS_PROXY" placeholder:"URL" help:"An http or https proxy that all requests to receivers go through."`
	HeaderPrefix         string               `env:"HOOKLOG_HEADER_PREFIX" default:"Hooklog" help:"Starts the names of the headers that receivers get."`
	MaxEventBytes        int                  `env:"HOOKLOG_MAX_EVENT_BYTES" default:"1048576" help:"The largest data of an event."`
	RetentionDays        int                  `env:"HOOKLOG_RETENTION_DAYS" default:"30" help:"How many days events and attempts are kept."`

	DeliveryTimeout  time.Duration `env:"HOOKLOG_DELIVERY_TIMEOUT" default:"10s" help:"How long a receiver has to answer."`
	RetryInitial     time.Duration `env:"HOOKLOG_RETRY_INITIAL" default:"5s" help:"The wait before the first retry."`
	RetryMaxInterval time.Duration `env:"HOOKLOG_RETRY_MAX_INTERVAL" default:"4h" help:"The longest wait between retries."`
	RetryWindow      time.Duration `env:"HOOKLOG_RETRY_WINDOW" default:"72h" help:"How long a delivery is retried."`

	BreakerThreshold int           `env:"HOOKLOG_BREAKER_THRESHOLD" default:"20" help:"Failures in a row that open an endpoint's circuit. 0 turns the breaker off."`
	WarnAfter        time.Duration `env:"HOOKLOG_WARN_AFTER" default:"1h" help:"How long an endpoint fails before its admins are warned."`
	DisableAfter     time.Duration `env:"HOOKLOG_DISABLE_AFTER" default:"72h" help:"How long an endpoint fails before it is disabled."`
}

const (
	shortestRootKey = 24
	minEventLimit   = 1 << 10
	maxEventLimit   = 16 << 20
)

// check reports every bad value at once, each by its name.
func (s *settings) check() error {
	_, keyringErr := s.keyring()
	_, rootErr := s.rootKeys()
	_, mailErr := s.smtp()
	_, proxyErr := s.proxy()
	problems := []error{s.databaseSettings.check(), proxyErr, keyringErr, rootErr, checkRetentionDays(s.RetentionDays), mailErr, s.checkFraming()}
	require := func(ok bool, name, rule string) {
		if !ok {
			problems = append(problems, fmt.Errorf("HOOKLOG_%s %s", name, rule))
		}
	}
	isAddress := func(address string) bool {
		_, port, err := net.SplitHostPort(address)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		return err == nil
	}
	public, err := url.Parse(s.PublicURL)

	require(isAddress(s.Listen), "LISTEN", "must be an address such as 127.0.0.1:8484 or :8484")
	require(s.MetricsListen == "" || isAddress(s.MetricsListen), "METRICS_LISTEN", "must be an address such as 127.0.0.1:9484 or :9484")
	require(s.StopDelay >= 0, "STOP_DELAY", "must be 0 or more")
	require(s.DNSServer == "" || isAddress(s.DNSServer), "DNS_SERVER", "must be an address such as 10.0.0.2:53")
	require(s.PublicURL == "" || err == nil && public.Host != "" && (public.Scheme == "http" || public.Scheme == "https") &&
		public.User == nil && !strings.ContainsAny(s.PublicURL, "?#"), // customers see it, with paths added
		"PUBLIC_URL", "must be a URL such as https://hooks.example.com, with no password or query")
	require(len(s.Roles) > 0 && !slices.ContainsFunc(s.Roles, func(role string) bool {
		return !slices.Contains([]string{"api", "dispatch"}, strings.TrimSpace(role))
	}), "ROLES", "must be api, dispatch or api,dispatch")
	require(httpguts.ValidHeaderFieldName(s.headerPrefix()) && !strings.EqualFold(s.headerPrefix(), "webhook"),
		"HEADER_PREFIX", "must be letters, digits and dashes, such as Acme, and not Webhook, which Standard Webhooks uses")
	require(s.MaxEventBytes >= minEventLimit && s.MaxEventBytes <= maxEventLimit,
		"MAX_EVENT_BYTES", fmt.Sprintf("must be from %d to %d", minEventLimit, maxEventLimit))
	require(s.BreakerThreshold >= 0, "BREAKER_THRESHOLD", "must be 0 or more")
	require(s.DeliveryTimeout > 0, "DELIVERY_TIMEOUT", "must be longer than 0")
	require(s.RetryInitial > 0, "RETRY_INITIAL", "must be longer than 0")
	require(s.RetryMaxInterval > 0, "RETRY_MAX_INTERVAL", "must be longer than 0")
	require(s.RetryWindow > 0, "RETRY_WINDOW", "must be longer than 0")
	require(s.WarnAfter > 0, "WARN_AFTER", "must be longer than 0")
	require(s.DisableAfter > 0, "DISABLE_AFTER", "must be longer than 0")
	return errors.Join(problems...)
}

func (s *settings) checkFraming() error {
	ancestors, err := dashboard.ParseOrigins(s.FrameAncestors)
	if err != nil {
		return fmt.Errorf("HOOKLOG_FRAME_ANCESTORS %w", err)
	}
	public, err := url.Parse(s.PublicURL)
	if len(ancestors) > 0 && err == nil && public.Scheme == "http" && public.Hostname() != "localhost" && !net.ParseIP(public.Hostname()).IsLoopback() {
		return errors.New("HOOKLOG_FRAME_ANCESTORS needs an https HOOKLOG_PUBLIC_URL: browsers keep no other cookie in a frame")
	}
	return nil
}

func (s *settings) rootKeys() (hashes [][sha256.Size]byte, err error) {
	for key := range strings.SplitSeq(s.RootKey, ",") {
		if key = strings.TrimSpace(key); len(key) < shortestRootKey {
			return nil, fmt.Errorf("HOOKLOG_ROOT_KEY is required, with %d characters or more in each key; make one with: openssl rand -hex 24", shortestRootKey)
		}
		hashes = append(hashes, domain.HashToken(key))
	}
	return hashes, nil
}

func (s *settings) proxy() (*wire.Proxy, error) {
	return wire.ParseProxy("HOOKLOG_EGRESS_PROXY", s.EgressProxy)
}

func (s *settings) has(role string) bool {
	return slices.ContainsFunc(s.Roles, func(given string) bool { return strings.TrimSpace(given) == role })
}

func (s *settings) headerPrefix() string { return strings.TrimSuffix(s.HeaderPrefix, "-") }

// publicURL falls back on the address that the node really got, which has the port if Listen asked for any.
func (s *settings) publicURL(listening *net.TCPAddr) string {
	host := listening.IP.String()
	if listening.IP.IsUnspecified() {
		host = "localhost"
	}
	return cmp.Or(strings.TrimRight(s.PublicURL, "/"), "http://"+net.JoinHostPort(host, fmt.Sprint(listening.Port)))
}
