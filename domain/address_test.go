package domain_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hooklog/hooklog/domain"
)

// These tests only classify addresses. Nothing is dialled.

func addressPolicy(t require.TestingT, setting string) (policy domain.AddressPolicy) {
	require.NoError(t, policy.UnmarshalText([]byte(setting)))
	return policy
}

func TestTheSettingDecidesWhichAddressesAreAllowed(t *testing.T) {
	for setting, addresses := range map[string]map[string]bool{
		"": {
			"93.184.215.14": true, "2606:2800:21f::1": true, "127.0.0.1": false, "0.0.0.0": false, "10.0.0.1": false, "172.16.0.1": false,
			"192.168.0.1": false, "100.64.0.1": false, "224.0.0.1": false, "::": false, "::1": false, "fd00::1": false, "168.63.129.16": false,
		},
		"TRUE":                  {"10.0.0.1": true, "::1": true, "169.254.169.254": false, "fe80::1%eth0": false, "fd00:ec2::254": false, "100.100.100.200": false},
		"10.1.2.3/8, 127.0.0.2": {"10.9.9.9": true, "127.0.0.2": true, "127.0.0.3": false},
		"0.0.0.0/0":             {"192.168.0.1": true, "169.254.169.254": false},
		"169.254.1.1/32":        {"169.254.1.1": true, "169.254.169.254": false},
	} {
		for address, allowed := range addresses {
			assert.Equal(t, allowed, addressPolicy(t, setting).Check(netip.MustParseAddr(address)) == nil, "%s under %q", address, setting)
		}
	}
	assert.ErrorContains(t, new(domain.AddressPolicy).UnmarshalText([]byte("10.0.0.0/8,yes")), `"yes"`)
}

func TestAnEmbeddedIPv4AddressDecides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := addressPolicy(t, rapid.SampledFrom([]string{"", "true", "10.0.0.0/8", "::/0"}).Draw(t, "setting"))
		start := rapid.SampledFrom([][2]byte{{10, 0}, {127, 0}, {169, 254}, {93, 184}}).Draw(t, "network")
		a, b, c, d := start[0], start[1], rapid.Byte().Draw(t, "c"), rapid.Byte().Draw(t, "d")

		for _, form := range [][16]byte{
			{10: 0xff, 0xff, a, b, c, d},          // mapped
			{0, 0x64, 0xff, 0x9b, 12: a, b, c, d}, // NAT64
			{0x20, 0x02, a, b, c, d, 15: 1},       // 6to4
		} {
			require.Equal(t, policy.Check(netip.AddrFrom4([4]byte{a, b, c, d})), policy.Check(netip.AddrFrom16(form)))
		}
	})
}

func FuzzAddressPolicy(f *testing.F) {
	for _, seed := range []string{"true", "10.0.0.0/8,::1", "fe80::1%eth0", "0.0.0.0/0 ::/0", "10.0.0.0/33"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, setting string) {
		var policy domain.AddressPolicy
		if policy.UnmarshalText([]byte(setting)) == nil && policy.Check(netip.MustParseAddr("169.254.169.254")) == nil {
			require.Contains(t, setting, "169.254.", "only naming it allows a metadata address")
		}
	})
}
