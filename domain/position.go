package domain

import (
	"math"
	"time"
)

// Position is a fact's place in the log. Positions rise in commit order and
// follow the database's clock in microseconds since 1970, so one integer
// orders the log, partitions it by day and says when a retry is due.
type Position int64

// Never is later than every position.
const Never Position = math.MaxInt64

// PositionAt is the position that the log reaches at t.
func PositionAt(t time.Time) Position { return Position(t.UnixMicro()) }

// Time is when the log reached p.
func (p Position) Time() time.Time { return time.UnixMicro(int64(p)).UTC() }

// Day is the start of p's UTC day.
func (p Position) Day() Position { return PositionAt(p.Time().Truncate(24 * time.Hour)) }

// Add is the position d later.
func (p Position) Add(d time.Duration) Position { return p + Position(d.Microseconds()) }

// Sub is the time between two positions.
func (p Position) Sub(earlier Position) time.Duration {
	return time.Duration(p-earlier) * time.Microsecond
}
