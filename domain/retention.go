package domain

// MaxRetentionDays is a century, which serves for keeping everything.
const MaxRetentionDays = 36500

// Horizon is how far retention has come. No delivery of an event before it can
// be opened, so such an event is safe to remove once nothing is owed of it.
type Horizon struct {
	Meta
	Before Position `json:"before"`
}

// HorizonID is the id of the one Horizon.
const HorizonID = "horizon"

// Kind implements Object.
func (*Horizon) Kind() Kind { return KindLog }

// RetainedFrom is the start of the oldest UTC day that retention keeps.
func RetainedFrom(now Position, days int) Position {
	return PositionAt(now.Time().AddDate(0, 0, -days)).Day()
}
