package domain

import (
	"encoding/binary"
	"strings"

	"go.jetify.com/typeid"
	"go.jetify.com/typeid/base32"
)

// The prefixes of ids.
const (
	EventPrefix    = "evt"
	EndpointPrefix = "whep"
	DeliveryPrefix = "whdel"
	KeyPrefix      = "key"
	ReplayPrefix   = "rpl"
	NoticePrefix   = "ntc"
	AuditPrefix    = "aud"
	CursorPrefix   = "cur"
	RequestPrefix  = "req"
)

// NewID makes a unique id such as evt_01h455vb4pex5vsknk084sn02q.
func NewID(prefix string) string { return typeid.Must(typeid.WithPrefix(prefix)).String() }

// Pair names a delivery: an event's position and an endpoint's number.
type Pair struct {
	Event    Position
	Endpoint Position
}

// ID is the delivery's id. It spells out the pair, so it needs no storing.
func (p Pair) ID() string { return spellID(DeliveryPrefix, p.Event, p.Endpoint) }

// ParseDeliveryID is the inverse of Pair.ID.
func ParseDeliveryID(id string) (Pair, bool) {
	event, endpoint, ok := readID(DeliveryPrefix, id)
	return Pair{event, endpoint}, ok
}

// AuditID is the id of the audit entry for the change at a position.
func AuditID(change Position) string { return spellID(AuditPrefix, change, 0) }

// ParseAuditID is the inverse of AuditID.
func ParseAuditID(id string) (Position, bool) {
	change, rest, ok := readID(AuditPrefix, id)
	return change, ok && rest == 0
}

// CursorID names a place in the log, for a stream to resume from.
func CursorID(after Position) string { return spellID(CursorPrefix, after, 0) }

// ParseCursorID is the inverse of CursorID.
func ParseCursorID(id string) (Position, bool) {
	after, rest, ok := readID(CursorPrefix, id)
	return after, ok && rest == 0
}

// IsID reports whether text has the form of an id with the prefix.
func IsID(prefix, text string) bool {
	id, err := typeid.FromString(text)
	return err == nil && id.Prefix() == prefix
}

// spellID gives each position 13 whole characters, so that hooklog.base32 can
// spell the same id in SQL.
func spellID(prefix string, high, low Position) string {
	var bits [16]byte
	binary.BigEndian.PutUint64(bits[:8], uint64(high)<<1)
	binary.BigEndian.PutUint64(bits[8:], uint64(low))
	return prefix + "_" + base32.Encode(bits)
}

func readID(prefix, id string) (high, low Position, ok bool) {
	bits, err := base32.Decode(strings.TrimPrefix(id, prefix+"_"))
	if err != nil {
		return 0, 0, false
	}
	high, low = Position(binary.BigEndian.Uint64(bits[:8])>>1), Position(binary.BigEndian.Uint64(bits[8:]))
	return high, low, spellID(prefix, high, low) == id
}
