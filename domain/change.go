package domain

import (
	"encoding/json"
	"fmt"
)

// Kind names a type of Object.
type Kind string

// The kinds of Object, and KindLog for changes that concern the log itself.
const (
	KindOrg       Kind = "org"
	KindKey       Kind = "key"
	KindEndpoint  Kind = "webhook_endpoint"
	KindEventType Kind = "event_type"
	KindReplay    Kind = "replay"
	KindNotice    Kind = "notice"
	KindErasure   Kind = "erasure"

	KindEvent    Kind = "event"
	KindDelivery Kind = "webhook_delivery"
	KindLog      Kind = "log"
)

// SystemActor is the actor of what Hooklog does by itself.
const SystemActor = "system"

// Object is something that changes describe: an org, a key, an endpoint and so
// on. One that has been stored is shared between goroutines: change a copy.
type Object interface {
	Kind() Kind
	Base() *Meta
}

// Meta is what every Object has.
type Meta struct {
	Scope
	ID      string   `json:"id"`
	Number  Position `json:"number"`  // the position of its creation: its short name in other facts
	Updated Position `json:"updated"` // the position of its last change
	Deleted bool     `json:"deleted,omitempty"`
}

// Base implements Object.
func (m *Meta) Base() *Meta { return m }

// Audit says who did what. Its details are shown to the org's members, so they
// never hold a secret.
type Audit struct {
	Actor   string
	Action  string // such as "created"; empty for bookkeeping that the trail leaves out
	Details map[string]any
}

// Change is a fact about an object. It carries the object's whole new state,
// so folding it is an overwrite.
type Change struct {
	Scope
	Audit
	Position Position
	Kind     Kind
	ID       string
	State    json.RawMessage // nil if the change only records an act, such as a redelivery
}

// Rebuilt is the action that tells running nodes to reload the projections.
const Rebuilt = "rebuilt"

// DecodeObject reads the state that a change carries.
func DecodeObject(kind Kind, state []byte) (Object, error) {
	var object Object
	switch kind {
	case KindOrg:
		object = new(Org)
	case KindKey:
		object = new(Key)
	case KindEndpoint:
		object = new(Endpoint)
	case KindEventType:
		object = new(EventType)
	case KindReplay:
		object = new(Replay)
	case KindNotice:
		object = new(Notice)
	case KindErasure:
		object = new(Erasure)
	case KindLog:
		object = new(Horizon)
	default:
		return nil, fmt.Errorf("unknown kind of object %q", kind)
	}
	if err := json.Unmarshal(state, object); err != nil {
		return nil, fmt.Errorf("decode %s: %w", kind, err)
	}
	return object, nil
}
