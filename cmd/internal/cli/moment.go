package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hooklog/hooklog/domain"
)

// moment is a time given as an age, such as 2h or 7d, or in a form that the API takes.
type moment struct{ at time.Time }

var (
	agePattern = regexp.MustCompile(`^(?:(\d{1,5})d)?((?:[\d.]+[hms])*)$`)
	// A short number is an age that lacks its unit, or a date without dashes. As
	// Unix seconds it would quietly select everything.
	shortNumber = regexp.MustCompile(`^\d{1,8}(\.\d*)?$`)
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *moment) UnmarshalText(text []byte) (err error) {
	given := strings.TrimSpace(string(text))
	if age, ok := parseAge(given); ok {
		m.at = time.Now().Add(-age)
		return nil
	}
	if m.at, err = domain.ParseTime("", given); err != nil || shortNumber.MatchString(given) {
		return fmt.Errorf("%q is not a time: give an age (90m, 2h, 7d), a date (2027-01-02) or RFC 3339 with a zone (2027-01-02T15:04:05Z)", given)
	}
	return nil
}

func parseAge(text string) (age time.Duration, ok bool) {
	parts := agePattern.FindStringSubmatch(strings.TrimSuffix(strings.ReplaceAll(text, " ", ""), "ago"))
	if parts == nil || parts[0] == "" {
		return 0, false
	}
	days, _ := strconv.Atoi(parts[1]) // none is 0
	age, err := time.ParseDuration(strconv.Itoa(24*days) + "h" + parts[2])
	return age, err == nil
}

// String is the time as the API takes it, or empty if none was given.
func (m moment) String() string {
	if m.at.IsZero() {
		return ""
	}
	return domain.FormatTime(m.at)
}
