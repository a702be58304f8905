package domain_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hooklog/hooklog/domain"
)

func TestASecretIsMadeOrChecked(t *testing.T) {
	made, err := domain.NewSecret("")
	require.NoError(t, err)
	assert.Regexp(t, `^whsec_[A-Za-z0-9+/]{32}$`, made.Value)

	for _, brought := range []string{strings.Repeat("é", 15), strings.Repeat("a", 257), "sixteen letters\nand more"} {
		_, err := domain.NewSecret(brought)
		requireRefusal(t, err, "secret", brought)
	}
}

func TestEachSecretSignsUntilTheEndOfItsOwnOverlap(t *testing.T) {
	hours := rapid.Map(rapid.IntRange(0, 48), func(n int) time.Duration { return time.Duration(n) * time.Hour })
	rapid.Check(t, func(t *rapid.T) {
		current, now := "0", domain.PositionAt(failedAt)
		credentials, ends := domain.Credentials{Secrets: []domain.Secret{{Value: current}}}, map[string]domain.Position{}
		for range rapid.IntRange(1, domain.MaxSecrets-1).Draw(t, "rolls") {
			overlap := hours.Draw(t, "overlap")
			ends[current], current = now.Add(overlap), current+"'"
			require.NoError(t, credentials.Roll(domain.Secret{Value: current}, now, overlap))
			now = now.Add(hours.Draw(t, "wait"))

			want, got := []string{current}, []string{}
			for value, end := range ends {
				if now < end {
					want = append(want, value)
				}
			}
			for _, secret := range credentials.Secrets {
				if secret.SignsAt(now) {
					got = append(got, secret.Value)
				}
			}
			require.ElementsMatch(t, want, got)
		}
	})
}
