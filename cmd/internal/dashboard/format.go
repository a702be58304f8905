package dashboard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// functions turn values into text. None returns markup, so templates escape all that they print.
var functions = template.FuncMap{
	"when":     when,
	"count":    count,
	"bounded":  bounded,
	"percent":  percent,
	"latency":  latency,
	"millis":   func(ms int64) string { return latency(time.Duration(ms) * time.Millisecond) },
	"status":   func(code int) string { return strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code))) },
	"pretty":   pretty,
	"words":    words,
	"sentence": sentence,
	"reason":   func(reason string) string { return cmp.Or(reasons[reason], words(reason)) },
	"detail":   detail,
	"join":     strings.Join,
	"add":      func(a, b int) int { return a + b },
	"text":     func(text string) string { return text }, // follows a pointer
	"list":     func(items ...any) []any { return items },
}

// when shows one of the service's times. Pages keep to UTC, and say so.
func when(text string) string {
	t, _ := time.Parse(time.RFC3339, text) // the service wrote it
	if t.Year() != time.Now().UTC().Year() {
		return t.Format("Jan 2, 2006, 15:04:05 UTC")
	}
	return t.Format("Jan 2, 15:04:05 UTC")
}

// time reads a field that a browser's date picker fills, which has no zone and perhaps no seconds.
func (v *visit) time(name string) string {
	for _, layout := range []string{pickerLayout, "2006-01-02T15:04"} {
		if t, err := time.Parse(layout, v.field(name)); err == nil {
			return domain.FormatTime(t)
		}
	}
	return v.field(name)
}

const pickerLayout = "2006-01-02T15:04:05"

func count(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// bounded shows a count that stops at a limit.
func bounded(n int) string {
	if n > projections.CountLimit {
		return count(projections.CountLimit) + "+"
	}
	return count(n)
}

func percent(part, whole int) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	if share > 0 && share < 0.1 {
		return "<0.1%"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", share), ".0") + "%"
}

func latency(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprint(d.Round(time.Millisecond).Milliseconds(), " ms")
	}
	return fmt.Sprint(d.Round(10*time.Millisecond).Seconds(), " s")
}

const (
	maxShownBytes    = 64 << 10          // of a payload
	maxIndentedBytes = 8 * maxShownBytes // deep nesting would make it 250 times as long
)

// pretty indents JSON, keeping its order, digits and escapes.
func pretty(text []byte) string {
	var indented bytes.Buffer
	if len(text) > maxShownBytes || json.Indent(&indented, text, "", "  ") != nil || indented.Len() > maxIndentedBytes {
		return domain.Excerpt(string(text), maxShownBytes)
	}
	return indented.String()
}

// words turns a code such as secret_rolled into "Secret rolled".
func words(code any) string {
	return capital(strings.NewReplacer("_", " ", ".", " ").Replace(fmt.Sprint(code)))
}

// sentence dresses a message of the API for a page. A field's name keeps its spelling.
func sentence(message string) string {
	if first, _, _ := strings.Cut(message, " "); first != "url" && !strings.ContainsAny(first, "_.") {
		message = capital(message)
	}
	return strings.TrimSuffix(message, ".") + "."
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// detail shows a value from an audit entry, or nothing if it is empty.
func detail(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		parts := make([]string, len(value))
		for i, item := range value {
			parts[i] = detail(item)
		}
		return strings.Join(parts, ", ")
	default:
		return fmt.Sprint(value)
	}
}

// reasons say why a delivery failed or an endpoint was disabled, and what to do.
var reasons = map[string]string{
	domain.ReasonClientError:      "The receiver refused it with a 4xx status, which is not retried. Fix the cause, then resend it.",
	domain.ReasonExhausted:        "Every attempt failed until the retry window ended. Fix the receiver, then resend it.",
	domain.ReasonEndpointDisabled: "The endpoint was disabled while this was pending. Enable it, then resend.",
	domain.ReasonEndpointDeleted:  "The endpoint was deleted while this was pending.",
	domain.ReasonSkipped:          "Someone skipped it. Resend it if the receiver should still get it.",
	domain.ReasonExpired:          "Its event left retention before it could be sent.",
	domain.ReasonErased:           "Its event's payload was erased, so it can never be sent.",
	domain.ReasonFilterError:      "The endpoint's filter failed on this event. Fix the filter, then resend it.",
	domain.ReasonReplayCanceled:   "The replay that queued it was canceled.",

	domain.DisabledManually: "Someone disabled it.",
	domain.DisabledGone:     "It answered 410 Gone, which asks for no more webhooks.",
	domain.DisabledFailing:  "It failed for too long without one success.",
}
