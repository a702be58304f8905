package domain

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"code.dny.dev/ssrf"
)

// AddressPolicy decides which addresses Hooklog may connect to on a customer's
// word. The zero value allows only the public internet.
type AddressPolicy struct {
	Private  bool           // allow all but link-local and cloud metadata addresses
	Networks []netip.Prefix // allow these too
}

var (
	publicOnly = ssrf.New()
	sixToFour  = netip.MustParsePrefix("2002::/16")

	// Clouds hand out credentials here, so no wider network that is allowed opens them.
	sensitive = []netip.Prefix{
		netip.MustParsePrefix("169.254.0.0/16"),     // link-local, and most clouds' metadata
		netip.MustParsePrefix("fe80::/10"),          // link-local
		netip.MustParsePrefix("fd00:ec2::/32"),      // AWS
		netip.MustParsePrefix("fd20:ce::254/128"),   // Google Cloud
		netip.MustParsePrefix("100.100.100.200/32"), // Alibaba Cloud
		netip.MustParsePrefix("168.63.129.16/32"),   // Azure
		netip.MustParsePrefix("192.0.0.192/32"),     // Oracle Cloud
	}
)

// UnmarshalText reads "true", "false" or a comma-separated list of networks and addresses.
func (p *AddressPolicy) UnmarshalText(text []byte) error {
	*p = AddressPolicy{}
	for _, entry := range strings.Fields(strings.ToLower(strings.ReplaceAll(string(text), ",", " "))) {
		if entry == "true" || entry == "false" {
			p.Private = entry == "true"
			continue
		}
		network, err := netip.ParsePrefix(entry)
		if address, addressErr := netip.ParseAddr(entry); addressErr == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return fmt.Errorf("%q is neither true nor a network such as 10.0.0.0/8", entry)
		}
		p.Networks = append(p.Networks, network.Masked())
	}
	return nil
}

// WithLoopback also allows the machine itself.
func (p AddressPolicy) WithLoopback() AddressPolicy {
	p.Networks = append(slices.Clone(p.Networks), netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
	return p
}

// AddressError is a refusal to connect.
type AddressError struct {
	Address   netip.Addr
	Sensitive bool
}

func (e *AddressError) Error() string {
	if e.Sensitive {
		return fmt.Sprintf("%s is a link-local or cloud metadata address, which HOOKLOG_ALLOW_PRIVATE_WEBHOOKS allows only by name", e.Address)
	}
	return fmt.Sprintf("%s is not a public address, and HOOKLOG_ALLOW_PRIVATE_WEBHOOKS does not allow it", e.Address)
}

// Check returns an *AddressError if the address is not allowed.
func (p AddressPolicy) Check(address netip.Addr) error {
	address = embeddedIPv4(address.WithZone(""))
	narrowest := -1
	for _, network := range p.Networks {
		if network.Contains(address) {
			narrowest = max(narrowest, network.Bits())
		}
	}
	for _, network := range sensitive {
		if network.Contains(address) && narrowest < network.Bits() {
			return &AddressError{Address: address, Sensitive: true}
		}
	}
	if p.Private || narrowest >= 0 || publicOnly.SafeAddr(address) == nil {
		return nil
	}
	return &AddressError{Address: address}
}

// embeddedIPv4 finds where a mapped, NAT64 or 6to4 address really leads.
func embeddedIPv4(address netip.Addr) netip.Addr {
	bytes := address.As16()
	switch {
	case ssrf.IPv6NAT64Prefix.Contains(address):
		return netip.AddrFrom4([4]byte(bytes[12:]))
	case sixToFour.Contains(address):
		return netip.AddrFrom4([4]byte(bytes[2:6]))
	default:
		return address.Unmap()
	}
}
