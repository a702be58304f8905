package domain

import "time"

// Attempt is the fact of one request to a receiver.
type Attempt struct {
	Scope
	Pair
	Position       Position
	Round          Position
	Number         int
	Trigger        string
	At             time.Time
	Duration       time.Duration
	URL            string
	ResponseStatus int // zero if there was no response
	ResponseBody   []byte
	Failure        *Failure // nil if the receiver acknowledged
}

// Failure is what was decided about a failed attempt. Chance and the clock had
// a say in it, so it is part of the fact.
type Failure struct {
	Error  string `json:"error,omitempty"`  // why there was no response
	Reason string `json:"reason,omitempty"` // set if the delivery is dead-lettered

	RetryIn  time.Duration `json:"retry_in,omitempty"`
	Insisted bool          `json:"insisted,omitempty"`
	Tries    int           `json:"tries,omitempty"`
	Spent    time.Duration `json:"spent,omitempty"`

	Health Health `json:"health,omitzero"` // the endpoint's, after this attempt

	// A failure is stale if its lease or its round had ended when it was
	// appended. It is shown, and changes nothing.
	Lease int64 `json:"lease,omitempty"`
	Stale bool  `json:"stale,omitempty"`
}

// RetryDue is when the retry that follows an appended attempt is due, or zero if none does.
func (a *Attempt) RetryDue() Position {
	if a.Failure == nil || a.Failure.Stale || a.Failure.Reason != "" {
		return 0
	}
	return a.Position.Add(a.Failure.RetryIn)
}
