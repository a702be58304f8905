package domain_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hooklog/hooklog/domain"
)

func TestAFamilyMatchesWholeWordsAtAnyDepth(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "ab", "b", "a_b"}), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		family, event := words.Draw(t, "family"), words.Draw(t, "event")
		name, eventType := strings.Join(family, "."), strings.Join(event, ".")

		require.Equal(t, len(event) > len(family) && slices.Equal(event[:len(family)], family), domain.Patterns{name + ".*"}.Subscribe(eventType))
		require.Equal(t, name == eventType, domain.Patterns{name}.Subscribe(eventType))
		require.True(t, domain.Patterns{name, "*"}.Subscribe(eventType))
	})
}

func TestOurOwnEventsMustBeAskedFor(t *testing.T) {
	assert.False(t, domain.Patterns{"*"}.Subscribe(domain.EndpointDisabledType))
	assert.True(t, domain.Patterns{"webhook_endpoint.*"}.Subscribe(domain.EndpointDisabledType))
	assert.True(t, domain.Patterns{"*"}.Match(domain.EndpointDisabledType), "a listing shows them")
}

func TestPatternsAreTidiedOrRefused(t *testing.T) {
	patterns, err := domain.ParsePatterns("types", []string{" invoice.* ", "", "invoice.*", "*"})
	require.NoError(t, err)
	assert.Equal(t, domain.Patterns{"invoice.*", "*"}, patterns)

	for _, text := range []string{"invoice*", "*.paid", "invoice.*.paid", ".*", "invoice.", "a,b", "a%"} {
		_, err := domain.ParsePatterns("types", []string{text})
		requireRefusal(t, err, "types", text)
	}
}

func FuzzCheckEventType(f *testing.F) {
	grammar := regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	for _, seed := range []string{"invoice.paid", "a..b", "a\n", "é", "", strings.Repeat("a", 255), strings.Repeat("a", 256)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		valid := grammar.MatchString(text) && len(text) <= domain.MaxNameBytes
		require.Equal(t, valid, domain.CheckEventType("type", text) == nil)
		if valid {
			patterns, err := domain.ParsePatterns("types", []string{text + ".*"})
			require.NoError(t, err)
			require.True(t, patterns.Match(text+".x"))
		}
	})
}
