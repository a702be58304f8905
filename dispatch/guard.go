package dispatch

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/hooklog/hooklog/dispatch/wire"
	"github.com/hooklog/hooklog/domain"
)

// guard keeps Hooklog from being made to call the operator's own network.
type guard struct {
	policy   domain.AddressPolicy
	resolver *net.Resolver
	proxy    *wire.Proxy // or nil
}

// newResolver asks the given DNS server, or the system's if there is none.
func newResolver(server string) *net.Resolver {
	if server == "" {
		return net.DefaultResolver
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server)
	}}
}

// dial checks the very address that each connection is about to use, so it does
// not matter what a name resolved to before. It ignores HTTP_PROXY.
func (g guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if g.proxy != nil {
		return g.dialThroughProxy(ctx, address)
	}
	dialer := net.Dialer{Resolver: g.resolver, Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return g.policy.Check(target.Addr())
	}}
	return dialer.DialContext(ctx, network, address)
}

// numericHost matches 2130706433, 0x7f.1 and the like, which some resolvers take for addresses.
var numericHost = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)

// checkOnSaving refuses a URL that no connection could be made to. A name that
// does not resolve passes: it may be about to exist.
func (g guard) checkOnSaving(ctx context.Context, param string, target *url.URL) error {
	host := strings.TrimSuffix(strings.ToLower(wire.Hostname(target)), ".")
	var addresses []netip.Addr
	switch address, err := netip.ParseAddr(host); {
	case err == nil:
		addresses = []netip.Addr{address}
	case host == "localhost" || strings.HasSuffix(host, ".localhost"):
		addresses = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	case numericHost.MatchString(host):
		return domain.InvalidParam(param, "has a host that is neither a name nor a plain address such as 203.0.113.7")
	default:
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		addresses, _ = g.resolver.LookupNetIP(ctx, "ip", wire.Hostname(target))
	}
	for _, address := range addresses {
		if g.policy.Check(address) == nil {
			return nil
		}
	}
	if len(addresses) == 0 {
		return nil
	}
	return domain.Refuse(domain.Invalid, "address_not_allowed", param, "%s is refused: %v", param, g.policy.Check(addresses[0]))
}
