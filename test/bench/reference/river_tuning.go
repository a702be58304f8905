package reference

import (
	"flag"
	"strconv"
	"time"
)

// RiverTuning holds the settings that decide River's speed.
type RiverTuning struct {
	Connections int
	Workers     int
	Cooldown    time.Duration
	Poll        time.Duration
	InlineBytes int
}

// Bind declares the settings as flags, with the best values found as their defaults.
func (t *RiverTuning) Bind(flags *flag.FlagSet) {
	flags.IntVar(&t.Connections, "river-connections", 32, "size of River's connection pool")
	flags.IntVar(&t.Workers, "river-workers", 500, "jobs that River works at once")
	flags.DurationVar(&t.Cooldown, "river-cooldown", 5*time.Millisecond, "River's FetchCooldown")
	flags.DurationVar(&t.Poll, "river-poll", 50*time.Millisecond, "River's FetchPollInterval")
	flags.IntVar(&t.InlineBytes, "river-inline", 2048, "bodies up to this size are copied into each job, which saves the worker a query")
}

// Args returns the flags that give another process this tuning.
func (t *RiverTuning) Args() []string {
	return []string{
		"-river-connections", strconv.Itoa(t.Connections),
		"-river-workers", strconv.Itoa(t.Workers),
		"-river-cooldown", t.Cooldown.String(),
		"-river-poll", t.Poll.String(),
		"-river-inline", strconv.Itoa(t.InlineBytes),
	}
}
