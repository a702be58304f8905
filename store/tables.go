package store

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/hooklog/hooklog/domain"
)

// EventHeaders reads events without their bodies.
var EventHeaders = newTable("events",
	position("position", func(f *domain.Event) *domain.Position { return &f.Position }),
	field("org", "text", func(f *domain.Event) *string { return &f.Org }),
	field("mode", "text", func(f *domain.Event) *string { return &f.Mode }),
	field("id", "text", func(f *domain.Event) *string { return &f.ID }),
	field("type", "text", func(f *domain.Event) *string { return &f.Type }),
	field("sequence", "bigint", func(f *domain.Event) *int64 { return &f.Sequence }),
	field("created_at", "timestamptz", func(f *domain.Event) *time.Time { return &f.CreatedAt }),
	field("request_id", "text", func(f *domain.Event) *string { return &f.RequestID }),
	field("resource_id", "text", func(f *domain.Event) *string { return &f.ResourceID }),
	position("about", func(f *domain.Event) *domain.Position { return &f.About }),
	field("size", "integer", func(f *domain.Event) *int { return &f.Size }),
	positions("endpoints", func(f *domain.Event) *[]domain.Position { return &f.Endpoints }),
)

// Events is the table of events.
var Events = newTable("events", append(slices.Clone(EventHeaders.columns),
	field("traceparent", "text", func(f *domain.Event) *string { return &f.Traceparent }),
	field("body", "bytea", func(f *domain.Event) *[]byte { return &f.Body }),
)...)

// Duplicates is the table of emitted ids that lost to an earlier event.
var Duplicates = newTable("duplicates",
	position("position", func(f *domain.Duplicate) *domain.Position { return &f.Position }),
	field("org", "text", func(f *domain.Duplicate) *string { return &f.Org }),
	field("mode", "text", func(f *domain.Duplicate) *string { return &f.Mode }),
	field("id", "text", func(f *domain.Duplicate) *string { return &f.ID }),
	position("winner", func(f *domain.Duplicate) *domain.Position { return &f.Winner }),
)

// Changes is the table of changes.
var Changes = newTable("changes",
	position("position", func(f *domain.Change) *domain.Position { return &f.Position }),
	field("org", "text", func(f *domain.Change) *string { return &f.Org }),
	field("mode", "text", func(f *domain.Change) *string { return &f.Mode }),
	field("kind", "text", func(f *domain.Change) *domain.Kind { return &f.Kind }),
	field("id", "text", func(f *domain.Change) *string { return &f.ID }),
	field("actor", "text", func(f *domain.Change) *string { return &f.Actor }),
	field("action", "text", func(f *domain.Change) *string { return &f.Action }),
	field("details", "jsonb", func(f *domain.Change) *map[string]any { return &f.Details }),
	field("state", "jsonb", func(f *domain.Change) *json.RawMessage { return &f.State }),
)

// Attempts is the table of attempts.
var Attempts = newTable("attempts",
	position("position", func(f *domain.Attempt) *domain.Position { return &f.Position }),
	field("org", "text", func(f *domain.Attempt) *string { return &f.Org }),
	field("mode", "text", func(f *domain.Attempt) *string { return &f.Mode }),
	position("event", func(f *domain.Attempt) *domain.Position { return &f.Event }),
	position("endpoint", func(f *domain.Attempt) *domain.Position { return &f.Endpoint }),
	position("round", func(f *domain.Attempt) *domain.Position { return &f.Round }),
	field("number", "integer", func(f *domain.Attempt) *int { return &f.Number }),
	field("trigger", "text", func(f *domain.Attempt) *string { return &f.Trigger }),
	field("at", "timestamptz", func(f *domain.Attempt) *time.Time { return &f.At }),
	field("duration", "interval", func(f *domain.Attempt) *time.Duration { return &f.Duration }),
	field("url", "text", func(f *domain.Attempt) *string { return &f.URL }),
	field("response_status", "integer", func(f *domain.Attempt) *int { return &f.ResponseStatus }),
	field("response_body", "bytea", func(f *domain.Attempt) *[]byte { return &f.ResponseBody }),
	field("failure", "jsonb", func(f *domain.Attempt) **domain.Failure { return &f.Failure }),
)

// Steps is the table of steps.
var Steps = newTable("steps",
	position("position", func(f *domain.Step) *domain.Position { return &f.Position }),
	field("org", "text", func(f *domain.Step) *string { return &f.Org }),
	field("mode", "text", func(f *domain.Step) *string { return &f.Mode }),
	field("kind", "text", func(f *domain.Step) *domain.StepKind { return &f.Kind }),
	position("endpoint", func(f *domain.Step) *domain.Position { return &f.Endpoint }),
	positions("events", func(f *domain.Step) *[]domain.Position { return &f.Events }),
	field("terms", "jsonb", func(f *domain.Step) *domain.StepTerms { return &f.StepTerms }),
)
