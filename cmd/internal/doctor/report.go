// Package doctor looks for what would stop Hooklog, slow it or lose its data,
// and says how to mend it. It changes nothing in the database.
package doctor

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
)

// Finding is the result of one check.
type Finding struct {
	level      string
	what, mend string
}

// The levels of a Finding.
const (
	fine    = "ok"
	warning = "warning"
	problem = "problem"
)

// Fine is a check that passed.
func Fine(format string, args ...any) Finding {
	return Finding{level: fine, what: fmt.Sprintf(format, args...)}
}

// Warning is something that Hooklog works in spite of.
func Warning(format string, args ...any) Finding {
	return Finding{level: warning, what: fmt.Sprintf(format, args...)}
}

// Problem is something that stops Hooklog, or may lose events.
func Problem(format string, args ...any) Finding {
	return Finding{level: problem, what: fmt.Sprintf(format, args...)}
}

// Mend adds what to do about it.
func (f Finding) Mend(how string) Finding {
	f.mend = how
	return f
}

// Report prints findings as they come, and counts them.
type Report struct {
	Out                io.Writer
	Warnings, Problems int
}

// Add prints a finding on a topic.
func (r *Report) Add(topic string, f Finding) {
	switch f.level {
	case warning:
		r.Warnings++
	case problem:
		r.Problems++
	}
	const row = "%-8s %-11s %s\n"
	fmt.Fprintf(r.Out, row, f.level, topic, oneLine(f.what))
	if f.mend != "" {
		fmt.Fprintf(r.Out, row, "", "", "to mend: "+f.mend)
	}
}

// checkTimeout keeps one silent server from holding up the other checks.
const checkTimeout = 20 * time.Second

// Check runs a check and adds its finding. An error means that it could not be made.
func (r *Report) Check(ctx context.Context, topic string, check func(context.Context) (Finding, error)) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	finding, err := check(ctx)
	if err != nil {
		finding = Problem("could not check: %v", err).Mend("run doctor with the settings and the database role of the nodes")
	}
	r.Add(topic, finding)
}

// oneLine keeps what a server or a stored row says from steering the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
