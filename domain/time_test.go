package domain_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hooklog/hooklog/domain"
)

func TestEverySpellingOfATimeMeansTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.UnixMicro(rapid.Int64Range(1e15, 4e15).Draw(t, "microseconds")).UTC()
		local := at.In(time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "quarter hours"))).Format(time.RFC3339Nano)
		for _, text := range []string{
			domain.FormatTime(at), local, strings.ToLower(local), " " + local + "\n",
			strings.NewReplacer("T", " ", "+", " ").Replace(local),
			fmt.Sprintf("%d.%06d", at.Unix(), at.Nanosecond()/1000),
		} {
			parsed, err := domain.ParseTime("since", text)
			require.NoError(t, err)
			require.Equal(t, at, parsed, text)
		}
	})
}

func TestADateIsMidnightUTC(t *testing.T) {
	parsed, err := domain.ParseTime("since", "2027-01-02")
	require.NoError(t, err)
	assert.Equal(t, "2027-01-02T00:00:00.000000Z", domain.FormatTime(parsed))
}

var badTimes = []string{
	"", "yesterday", "01/02/2027", "2027", "20270102", "2027-01-02T15:04:05", "2027-02-30", "1798902245000", "-1", "NaN", "Inf", "9999-12-31T23:00:00-05:00",
}

func TestAnAmbiguousTimeIsRefused(t *testing.T) {
	for _, text := range badTimes {
		_, err := domain.ParseTime("since", text)
		requireRefusal(t, err, "since", text)
	}
}

func FuzzParseTime(f *testing.F) {
	for _, seed := range append(badTimes, "2027-01-02", "2027-01-02 15:04:05 05:45", "1798902245.5", "0000-01-01T00:00:00+01:00") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := domain.ParseTime("since", text)
		if err != nil {
			requireRefusal(t, err, "since")
			return
		}
		again, err := domain.ParseTime("since", domain.FormatTime(parsed))
		require.NoError(t, err, "what we write must work as a filter")
		require.Equal(t, parsed.Truncate(time.Microsecond), again)
	})
}
