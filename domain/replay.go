package domain

import "time"

// The statuses of a replay.
const (
	ReplayRunning   = "running"
	ReplayCompleted = "completed"
	ReplayCanceled  = "canceled"
)

// Which deliveries a replay sends again.
const (
	OnlyUnacknowledged = "unacknowledged"
	OnlyFailed         = "failed"
	OnlyAll            = "all"
)

// Replay is a request to send a time range again.
type Replay struct {
	Meta
	Since          time.Time `json:"since"`
	Until          time.Time `json:"until,omitzero"`
	Endpoint       string    `json:"endpoint,omitempty"` // as asked; empty for all
	Types          Patterns  `json:"types,omitempty"`
	Only           string    `json:"only"`
	IncludeEarlier bool      `json:"include_earlier,omitempty"`
	RateLimit      float64   `json:"rate_limit,omitempty"` // a second, for each endpoint

	Targets []Position `json:"targets"`           // the endpoints' numbers
	Skipped []string   `json:"skipped,omitempty"` // the ids of those that were disabled
	Status  string     `json:"status"`
	Queued  bool       `json:"queued,omitempty"` // the whole range has been read, so its total is final
}

// Kind implements Object.
func (*Replay) Kind() Kind { return KindReplay }

// Takes reports whether the replay sends the event to the endpoint.
func (r *Replay) Takes(event *Event, endpoint *Endpoint, standing Standing) bool {
	earlier := event.Position < endpoint.Number && !standing.Exists()
	if !endpoint.Wants(event) || earlier && !r.IncludeEarlier {
		return false
	}
	switch r.Only {
	case OnlyFailed:
		return standing.Failed
	case OnlyUnacknowledged:
		return !standing.Acknowledged
	default:
		return true
	}
}

// Spacing is the time between one endpoint's requests.
func (r *Replay) Spacing() time.Duration { return Spacing(r.RateLimit) }

// Spacing is the time between requests at a rate a second. Zero is no limit.
func Spacing(rate float64) time.Duration {
	if rate == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / rate)
}

// Tally is a replay's progress.
type Tally struct {
	Cursor    Position // the last event that it queued
	Total     int
	Succeeded int
	Failed    int
}
