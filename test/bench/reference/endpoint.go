package reference

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

const (
	deliveryTimeout = 10 * time.Second
	excerptBytes    = 1024
)

// The default of two idle connections a host would make the references redial all the time.
var client = &http.Client{
	Timeout:   deliveryTimeout,
	Transport: &http.Transport{MaxIdleConnsPerHost: 4096, DisableCompression: true},
}

// endpoint is a receiver's address with its signing secret.
type endpoint struct {
	id     string
	url    string
	key    []byte // signs the Standard Webhooks way
	secret []byte // the key's "whsec_" form, which signs the Stripe way
}

// outcome is what a receiver answered.
type outcome struct {
	Status     int    `json:"status"`
	Excerpt    string `json:"excerpt"`
	DurationMS int64  `json:"duration_ms"`
}

func newEndpoint(url string) *endpoint {
	key := []byte(rand.Text())[:24]
	secret := "whsec_" + base64.StdEncoding.EncodeToString(key)
	return &endpoint{id: "whep_" + rand.Text(), url: url, key: key, secret: []byte(secret)}
}

// send signs the event in both ways and posts it. Any answer but a 2xx is an error.
func (e *endpoint) send(ctx context.Context, event Event) (outcome, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(event.Body))
	if err != nil {
		return outcome{}, fmt.Errorf("build the webhook: %w", err)
	}
	start := time.Now()
	timestamp := strconv.FormatInt(start.Unix(), 10)
	stripe := sign(e.secret, timestamp+".", event.Body)
	standard := sign(e.key, event.ID+"."+timestamp+".", event.Body)
	request.Header = http.Header{
		"Content-Type":      {"application/json"},
		"Hooklog-Signature": {"t=" + timestamp + ",v1=" + hex.EncodeToString(stripe)},
		"Webhook-Id":        {event.ID},
		"Webhook-Timestamp": {timestamp},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(standard)},
	}

	response, err := client.Do(request)
	if err != nil {
		return outcome{}, fmt.Errorf("post the webhook: %w", err)
	}
	defer response.Body.Close()
	excerpt, err := io.ReadAll(io.LimitReader(response.Body, excerptBytes))
	if err != nil {
		return outcome{}, fmt.Errorf("read the answer: %w", err)
	}
	if response.StatusCode/100 != 2 {
		return outcome{}, fmt.Errorf("the receiver answered %s", response.Status)
	}
	return outcome{response.StatusCode, string(excerpt), time.Since(start).Milliseconds()}, nil
}

func sign(key []byte, prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}
