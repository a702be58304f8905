package domain

// Facts is a stretch of the log. Each slice is in position order, and the
// positions interleave into one order.
type Facts struct {
	Events     []*Event
	Duplicates []*Duplicate
	Changes    []*Change
	Attempts   []*Attempt
	Steps      []*Step
}

// Len counts the facts.
func (f *Facts) Len() int {
	return len(f.Events) + len(f.Duplicates) + len(f.Changes) + len(f.Attempts) + len(f.Steps)
}
