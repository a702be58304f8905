package domain

import "time"

// The statuses of a delivery.
const (
	Pending   = "pending"
	Succeeded = "succeeded"
	Failed    = "failed"
)

// What set an attempt off.
const (
	TriggerFirst      = "first"
	TriggerRetry      = "retry"
	TriggerRedelivery = "redelivery"
	TriggerReplay     = "replay"
	TriggerTest       = "test"
)

// Why a delivery failed.
const (
	ReasonClientError      = "client_error"
	ReasonExhausted        = "retries_exhausted"
	ReasonEndpointDisabled = "endpoint_disabled"
	ReasonEndpointDeleted  = "endpoint_deleted"
	ReasonSkipped          = "skipped"
	ReasonExpired          = "expired"
	ReasonErased           = "erased"
	ReasonFilterError      = "filter_error"
	ReasonReplayCanceled   = "replay_canceled"
)

// Standing is where one delivery stands. The zero value is a pair that never had one.
type Standing struct {
	Pending      bool
	Failed       bool
	Acknowledged bool // by any attempt, in any round
	Attempts     int
}

// Exists reports whether the pair has a delivery.
func (s Standing) Exists() bool { return s.Pending || s.Failed || s.Acknowledged }

// Status is the delivery's status. A later round outweighs an earlier acknowledgement.
func (s Standing) Status() string {
	switch {
	case s.Pending:
		return Pending
	case s.Failed:
		return Failed
	default:
		return Succeeded
	}
}

// Owed is a pending delivery: a row of the schedule.
type Owed struct {
	Pair
	Size     int        // of the event's body
	Round    Position   // the fact that opened it: the event, or a redelivery or replay
	Trigger  string     // of its next attempt
	Replay   Position   // the number of the replay that opened it, if one did
	Counted  []Position // the numbers of the replays that wait for its outcome, oldest first
	Due      Position   // zero for a live event's first attempt, which goes ahead of the rest
	Attempts int        // in all rounds

	// The progress of this round.
	Tries    int
	LastTry  Position
	Spent    time.Duration // of the retry window, by the end of the last try
	Insisted bool          // Due comes from the receiver's Retry-After
}

// LastReplay is the number of the last replay to have asked for the delivery, or zero.
func (o *Owed) LastReplay() Position {
	if len(o.Counted) == 0 {
		return 0
	}
	return o.Counted[len(o.Counted)-1]
}
