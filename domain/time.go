package domain

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// TimeLayout is RFC 3339 with a fixed width, so that times also sort as text.
const TimeLayout = "2006-01-02T15:04:05.000000Z"

// FormatTime writes t as every answer and payload does.
func FormatTime(t time.Time) string { return t.UTC().Format(TimeLayout) }

// lastSecond is the end of the year 9999. Larger numbers are usually milliseconds.
const lastSecond = 253402300799

// compactDate matches 2027 and 20270102. As seconds they would be in 1970, and a replay would send everything.
var compactDate = regexp.MustCompile(`^20\d\d([01]\d[0-3]\d)?$`)

// ParseTime reads RFC 3339 with any offset, a bare date in UTC, or Unix seconds.
func ParseTime(param, text string) (time.Time, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 && seconds <= lastSecond && !compactDate.MatchString(text) {
		return time.UnixMicro(int64(seconds * 1e6)).UTC(), nil
	}
	if t, err := time.Parse(time.DateOnly, text); err == nil {
		return t, nil
	}
	// People put a space for the T, and a query string turns an offset's + into one.
	spelled := text
	if n := len(time.DateOnly); len(spelled) > n && spelled[n] == ' ' {
		spelled = spelled[:n] + "T" + spelled[n+1:]
	}
	if t, err := time.Parse(time.RFC3339, strings.Replace(spelled, " ", "+", 1)); err == nil && t.UTC().Year() >= 0 && t.Unix() <= lastSecond {
		return t.UTC(), nil
	}
	return time.Time{}, InvalidParam(param,
		"is %.40q: give RFC 3339 with a zone (2027-01-02T15:04:05Z), a date (2027-01-02) or Unix seconds", text)
}
