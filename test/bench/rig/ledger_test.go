package rig

import (
	"strings"
	"testing"
	"time"
)

func TestLedger(t *testing.T) {
	type webhook struct{ serial, org, endpoint int }
	cases := map[string]struct {
		webhooks []webhook
		repeated int
		failure  string
	}{
		"complete":      {webhooks: []webhook{{0, 7, 0}, {0, 7, 1}}},
		"repeated":      {webhooks: []webhook{{0, 7, 0}, {0, 7, 1}, {0, 7, 1}}, repeated: 1},
		"lost":          {webhooks: []webhook{{0, 7, 0}, {0, 7, 0}}, repeated: 1, failure: "1 deliveries lost"},
		"another org":   {webhooks: []webhook{{0, 7, 0}, {0, 7, 1}, {0, 8, 0}}, failure: "wrong endpoint"},
		"unknown event": {webhooks: []webhook{{0, 7, 0}, {0, 7, 1}, {-1, 7, 0}}, failure: "no published event"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var l ledger
			l.open(&Org{number: 7, awaited: 2})
			for _, w := range c.webhooks {
				l.arrive(w.serial, w.org, w.endpoint)
			}
			arrivals, err := l.settle(t.Context(), time.Millisecond)
			switch {
			case l.repeated != c.repeated:
				t.Errorf("counted %d repeats, want %d", l.repeated, c.repeated)
			case c.failure == "" && (err != nil || len(arrivals) != 2):
				t.Errorf("got %d arrivals and error %v, want 2 and none", len(arrivals), err)
			case c.failure != "" && (err == nil || !strings.Contains(err.Error(), c.failure)):
				t.Errorf("got error %v, want %q", err, c.failure)
			}
		})
	}
}
