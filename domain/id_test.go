package domain_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hooklog/hooklog/domain"
)

var anyPair = rapid.Custom(func(t *rapid.T) domain.Pair {
	position := rapid.Int64Min(0)
	return domain.Pair{Event: domain.Position(position.Draw(t, "event")), Endpoint: domain.Position(position.Draw(t, "endpoint"))}
})

func TestNewIDsAreUniqueAndPrefixed(t *testing.T) {
	id := domain.NewID(domain.EventPrefix)
	assert.Regexp(t, `^evt_[0-7][0-9a-z]{25}$`, id)
	assert.NotEqual(t, id, domain.NewID(domain.EventPrefix))
}

func TestADeliveryIDSpellsItsPairAndSortsLikeIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := anyPair.Draw(t, "a"), anyPair.Draw(t, "b")
		parsed, ok := domain.ParseDeliveryID(a.ID())
		require.True(t, ok)
		require.Equal(t, a, parsed)
		require.Equal(t, cmp.Or(cmp.Compare(a.Event, b.Event), cmp.Compare(a.Endpoint, b.Endpoint)), strings.Compare(a.ID(), b.ID()))
	})
}

func TestAnAuditIDSpellsItsPositionAndIsNoDeliveryID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		position := anyPair.Draw(t, "pair").Event
		parsed, ok := domain.ParseAuditID(domain.AuditID(position))
		require.True(t, ok)
		require.Equal(t, position, parsed)
		_, ok = domain.ParseDeliveryID(domain.AuditID(position))
		require.False(t, ok)
	})
}

func FuzzParseDeliveryID(f *testing.F) {
	id := domain.Pair{Event: 1798902245000000, Endpoint: 1798902244000000}.ID()
	for _, seed := range []string{id, strings.ToUpper(id), id[6:], id + "0", "whdel_" + strings.Repeat("z", 26), "whdel_\xff", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if pair, ok := domain.ParseDeliveryID(id); ok {
			require.Equal(t, id, pair.ID(), "a delivery has one spelling")
		}
	})
}
