package domain

import "time"

// StepKind is what a Step does.
type StepKind string

// The kinds of Step.
const (
	Reopen   StepKind = "reopen"   // start a new round, with a fresh retry window
	Hasten   StepKind = "hasten"   // make pending deliveries due now
	Abandon  StepKind = "abandon"  // dead-letter pending deliveries
	Withdraw StepKind = "withdraw" // stop owing them, without a failure
)

// Step is a fact that moves some of one endpoint's deliveries without an attempt.
type Step struct {
	Scope
	Position Position
	Kind     StepKind
	Endpoint Position
	Events   []Position
	StepTerms
}

// StepTerms are the particulars of a Step.
type StepTerms struct {
	Reason string   `json:"reason,omitempty"` // of an Abandon or Withdraw
	Detail string   `json:"detail,omitempty"`
	Replay Position `json:"replay,omitempty"` // the number of the replay that counts these deliveries

	// For a Reopen. The nth event is due at Due + n*Spacing.
	Trigger  string        `json:"trigger,omitempty"`
	Due      Position      `json:"due,omitempty"`
	Spacing  time.Duration `json:"spacing,omitempty"`
	Attempts []int         `json:"attempts,omitempty"` // made so far, for each event
	Sizes    []int         `json:"sizes,omitempty"`
}
