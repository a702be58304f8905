package filter_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/filter"
)

func match(t *testing.T, source, data string) (bool, error) {
	t.Helper()
	compiled, err := filter.Compile(source)
	require.NoError(t, err, source)
	draft := domain.Draft{Scope: domain.Scope{Org: "acme", Mode: domain.Live}, ID: "evt_1", Type: "invoice.paid", Data: []byte(data)}
	return compiled.Match(draft.Event(domain.PositionAt(time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)), 42))
}

func TestAFilterSeesTheEventAsAReceiverDoes(t *testing.T) {
	const data = `{"amount":1500,"rate":1.10,"big":9007199254740993,"huge":18446744073709551615,"vast":1e400,
		"note":null,"odd":"a\u0000\ud800","twice":1,"twice":2,"lines":[{"sku":"a-1"},{"sku":"b-2"}]}`
	for source, want := range map[string]bool{
		`data.object.amount > 1000`:                                true,
		`data.object.amount > 1500.5`:                              false,
		`data.object.amount in [1500.0, 2]`:                        true,
		`data.object.rate > 1`:                                     true,
		`data.object.big == 9007199254740993`:                      true,
		`data.object.big == 9007199254740992`:                      false,
		`data.object.big > 9007199254740992`:                       true,
		`data.object.big in [9007199254740992, 9007199254740994]`:  false,
		`data.object.huge == 18446744073709551615u`:                true,
		`data.object.huge == 18446744073709551614u`:                false,
		`data.object.vast > 1000`:                                  true,
		`data.object.note == null && request_id == null`:           true,
		`data.object.odd.startsWith("a")`:                          true,
		`data.object.twice == 2`:                                   true,
		`data.object.lines.exists(l, l.sku.matches("^b-[0-9]+$"))`: true,
		`has(data.object.absent) && data.object.absent > 1`:        false,
		`data.object.?absent.orValue(0) > 1`:                       false,
		`type == "invoice.paid" && version == "1" && livemode`:     true,
		`id == "evt_1" && org == "acme" && sequence == 42`:         true,
		`created_at > timestamp("2027-01-01T00:00:00Z")`:           true,
	} {
		got, err := match(t, source, data)
		assert.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
}

func TestAMistakeIsRefusedWithItsPlace(t *testing.T) {
	for source, want := range map[string]string{
		"data.object.amount > > 1":          "line 1, column 22",
		"livemode &&\n  amount > 1":         "line 2, column 3: undeclared reference to 'amount'",
		"sequence > 'a'":                    "line 1, column 10",
		"type.matches('(')":                 "line 1, column 14",
		"type.matches('a{900}')":            "line 1, column 14",
		"sequence + 1":                      "must be true or false",
		"":                                  "is not valid",
		"type == 'a\x00'":                   "without NUL",
		strings.Repeat("(", 2000):           "is not valid",
		strings.Repeat("true && ", 1000):    "the limit is 4096",
		strings.Repeat("[", 1000) + "] > 1": "is not valid",
	} {
		_, err := filter.Compile(source)
		var refusal *domain.Error
		if assert.ErrorAs(t, err, &refusal, "%.50s", source) {
			assert.Equal(t, "filter", refusal.Param)
			assert.Contains(t, refusal.Detail, want)
		}
	}
}

func TestAFailureGivesItsCauseAndNeverQuotesTheEvent(t *testing.T) {
	for source, want := range map[string]string{
		`data.object.amount > 1`:                     "no such key: amount",
		`data.object.card > 1`:                       "line 1, column 18: a value has the wrong type",
		`data.object[data.object.card] == 1`:         "no such key",
		`[1][data.object.pin] == 1`:                  "no such index",
		`timestamp(data.object.card) > created_at`:   "cannot be converted",
		`type.matches(data.object.card)`:             "cannot be converted",
		`created_at.getHours(data.object.card) == 1`: "cannot be converted",
		`data.object.card`:                           "type string, not true or false",
	} {
		_, err := match(t, source, `{"card":"4242(","pin":4242}`)
		if assert.ErrorContains(t, err, want, source) {
			assert.NotContains(t, err.Error(), "4242", source)
		}
	}
}

func TestACostlyFilterIsStoppedAndAFairOneIsNot(t *testing.T) {
	data := `{"l":[` + strings.Repeat(`{"n":1},`, 999) + `{"n":2}],"deep":{"l":[` + strings.Repeat("1,", 300_000) + `1]}}`

	passes, err := match(t, `data.object.l.exists(x, x.n == 2)`, data)
	require.NoError(t, err)
	assert.True(t, passes)

	for _, source := range []string{
		`data.object.l.all(a, data.object.l.all(b, data.object.l.all(c, true)))`,
		`data.object.l.all(a, ` + strings.Repeat(`data == data && `, 200) + `true)`, // cheap by CEL's count
	} {
		began := time.Now()
		_, err := match(t, source, data)
		assert.ErrorContains(t, err, "too much work", "%.50s", source)
		assert.Less(t, time.Since(began), time.Minute)
	}
}

func TestAFilterPaysForWhatItBuilds(t *testing.T) {
	data := `{"s":"0123456789","l":[` + strings.Repeat("1,", 2000) + `1]}`
	doubled := func(step string) string { return `[data.object.s]` + strings.Repeat(".map(a, "+step+")", 23) }

	for _, source := range []string{
		doubled("a + a") + ".size() > 0",
		doubled("[a, a]") + " == " + doubled("[a, a]"),
		doubled("{1: a, 2: a}") + ".size() > 0",
		`[[1, 2]]` + strings.Repeat(".map(a, a + a)", 23) + ".exists(l, 3 in l)",
		`data.object.l.map(x, data).size() > 0`,
	} {
		_, err := match(t, source, data)
		assert.ErrorContains(t, err, "too much work", "%.50s", source)
	}
	for _, source := range []string{
		`data.object.l.map(x, {"n": x + 1}).filter(m, m.n in [1 + 1, 3]).size() == 2001`,
		`data.object.?s.optMap(s, s + "!").orValue("") == "0123456789!"`,
		`[?data.object.?absent, type] == ["invoice.paid"]`,
	} {
		passes, err := match(t, source, data)
		assert.NoError(t, err, source)
		assert.True(t, passes, source)
	}
}

// Allocations stand for time, which a busy machine would blur.
func TestCheckingAFilterTakesWorkInProportionToItsLength(t *testing.T) {
	nest := func(opens, closes string) string { return strings.Repeat(opens, 20) + "a" + strings.Repeat(closes, 20) }
	for _, source := range []string{
		`[1]` + strings.Repeat(".map(a, {a: a})", 14) + ".size() > 0",
		`[1]` + strings.Repeat(".map(a, "+nest("[", "]")+")", 10) + ".size() > 0",
		`optional.of(1)` + strings.Repeat(".optMap(a, "+nest("type(", ")")+")", 10) + ".hasValue()",
	} {
		allocations := testing.AllocsPerRun(1, func() {
			_, err := filter.Compile(source)
			assert.NoError(t, err)
		})
		assert.Less(t, int(allocations), 1000*len(source), "%.50s", source)
	}
}
