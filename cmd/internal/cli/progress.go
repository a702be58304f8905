package cli

import (
	"fmt"
	"os"
	"time"
)

// progress reports on standard error: in place on a terminal, else with a line now and then.
type progress struct {
	inPlace bool
	every   time.Duration
	last    time.Time
	shown   string
}

func newProgress() *progress {
	if isTerminal(os.Stderr) {
		return &progress{inPlace: true, every: 100 * time.Millisecond}
	}
	return &progress{every: 2 * time.Second}
}

func (p *progress) update(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if text == p.shown || time.Since(p.last) < p.every {
		return
	}
	p.clear()
	p.last, p.shown = time.Now(), text
	if p.inPlace {
		fmt.Fprint(os.Stderr, text)
	} else {
		fmt.Fprintln(os.Stderr, text)
	}
}

// clear makes room for other output.
func (p *progress) clear() {
	if p.inPlace && p.shown != "" {
		fmt.Fprintf(os.Stderr, "\r%*s\r", len(p.shown), "")
		p.shown = ""
	}
}
