package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/signature"
	hooklog "github.com/hooklog/hooklog/sdk/go"
)

// target is the app's URL, which people shorten to localhost:3000/hooks, :3000 or 3000.
type target string

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *target) UnmarshalText(text []byte) error {
	address := strings.TrimSpace(string(text))
	port, _, _ := strings.Cut(strings.TrimPrefix(address, ":"), "/")
	if _, err := strconv.ParseUint(port, 10, 16); err == nil {
		address = "localhost:" + strings.TrimPrefix(address, ":")
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err == nil {
		_, err = strconv.ParseUint(cmp.Or(parsed.Port(), "80"), 10, 16)
	}
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return fmt.Errorf("%q is not an HTTP address, such as localhost:3000/hooks", text)
	}
	*t = target(address)
	return nil
}

const (
	// forwardTimeout leaves time for a breakpoint.
	forwardTimeout = 5 * time.Minute
	forwardPause   = 500 * time.Millisecond
	// maxBrokenTries bounds the retries of an event that may itself be what crashes the app.
	maxBrokenTries = 20
)

// appClient opens a connection for each request, since the app comes and goes.
var appClient = &http.Client{
	Timeout:       forwardTimeout,
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// forwarder stands in for the dispatcher.
type forwarder struct {
	url, secret string
	names       domain.HeaderNames
	header      http.Header
}

// forwarded is how the app answered.
type forwarded struct {
	Event      string `json:"event"`
	Type       string `json:"type"`
	Status     int    `json:"response_status,omitempty"`
	Error      string `json:"error,omitempty"`
	DurationMS int64  `json:"duration_ms"`
}

func (f forwarded) outcome() string {
	return cmp.Or(f.Error, strings.TrimSpace(fmt.Sprintf("%d %s", f.Status, http.StatusText(f.Status))))
}

func (f forwarded) String() string { return fmt.Sprintf("%s  %d ms", f.outcome(), f.DurationMS) }

// forward waits for as long as the app is down. An answer of the app's own, even a 500, is final.
func (f *forwarder) forward(ctx context.Context, event hooklog.Event) forwarded {
	for try, attempt := 1, 1; ; try++ {
		result := forwarded{Event: event.ID, Type: event.Type}
		start := time.Now()
		status, err := f.post(ctx, event, attempt)
		result.Status, result.DurationMS = status, time.Since(start).Milliseconds()
		if err != nil {
			result.Error = cmp.Or(errors.Unwrap(err), err).Error()
		}
		if !neverConnected(err) {
			attempt++
		}
		// A proxy answers for an app that is restarting.
		restarting := status == http.StatusBadGateway || status == http.StatusServiceUnavailable ||
			err != nil && !errors.Is(err, context.DeadlineExceeded)
		if !restarting || attempt > maxBrokenTries || ctx.Err() != nil {
			return result
		}
		if try == 1 {
			note("The app did not take %s (%s). Retrying…", event.ID, result.outcome())
		}
		time.Sleep(forwardPause)
	}
}

func (f *forwarder) post(ctx context.Context, event hooklog.Event, attempt int) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url, bytes.NewReader(event.Raw))
	if err != nil {
		return 0, err
	}
	request.Header.Set("User-Agent", "Hooklog/1")
	maps.Copy(request.Header, f.header)
	request.Host = cmp.Or(f.header.Get("Host"), request.Host)
	message := signature.Message{ID: event.ID, Timestamp: time.Now().Unix(), Body: event.Raw}
	secret := signature.NewSecret(f.secret)
	for name, value := range map[string]string{
		"Content-Type":            "application/json",
		f.names.EventID:           event.ID,
		f.names.Event:             event.Type,
		f.names.DeliveryID:        "whdel_" + strings.TrimPrefix(event.ID, "evt_"),
		f.names.Attempt:           strconv.Itoa(attempt),
		f.names.Signature:         message.TimestampedHeader(secret),
		signature.IDHeader:        event.ID,
		signature.TimestampHeader: strconv.FormatInt(message.Timestamp, 10),
		signature.StandardHeader:  message.Standard(secret),
	} {
		request.Header.Set(name, value)
	}
	response, err := appClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, domain.ResponseExcerptBytes) // as a delivery does; the status is what counts
	return response.StatusCode, nil
}
