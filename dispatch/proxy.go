package dispatch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/hooklog/hooklog/dispatch/wire"
)

// maxProxiedAddresses is how many of a name's addresses share the time that there is.
const maxProxiedAddresses = 3

// dialThroughProxy gives the proxy only an address that has been checked, never a name.
func (g guard) dialThroughProxy(ctx context.Context, address string) (conn net.Conn, err error) {
	host, portText, _ := net.SplitHostPort(address) // from a URL that was checked on saving
	port, _ := strconv.ParseUint(portText, 10, 16)
	allowed, err := g.resolveAllowed(ctx, host)
	for i, address := range allowed {
		conn, err = g.tunnel(ctx, netip.AddrPortFrom(address, uint16(port)), len(allowed)-i)
		if err == nil {
			break
		}
	}
	return conn, err
}

// tunnel leaves time for the other addresses, since one that drops packets would use it all.
func (g guard) tunnel(ctx context.Context, to netip.AddrPort, shares int) (net.Conn, error) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/time.Duration(shares))
		defer cancel()
	}
	return g.proxy.Tunnel(ctx, to)
}

// resolveAllowed puts IPv4 first, since this node cannot know whether the proxy has IPv6.
func (g guard) resolveAllowed(ctx context.Context, host string) (allowed []netip.Addr, err error) {
	addresses, err := g.resolver.LookupNetIP(ctx, "ip", host)
	for _, address := range addresses {
		if err = g.policy.Check(address); err == nil {
			allowed = append(allowed, address.Unmap().WithZone(""))
		}
	}
	if len(allowed) == 0 {
		return nil, err
	}
	slices.SortStableFunc(allowed, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return allowed[:min(len(allowed), maxProxiedAddresses)], nil
}

// proxyCause tells a receiver's owner whose trouble it is, and nothing of where the proxy stands.
func proxyCause(failure *wire.ProxyError, timeout time.Duration) string {
	switch status := strconv.Itoa(failure.Status); {
	case errors.Is(failure.Err, context.DeadlineExceeded):
		return "timeout: no connection through the sender's egress proxy within " + timeout.String()
	case failure.Status == 0:
		return "egress proxy unavailable: the sender cannot reach or verify its own proxy (HOOKLOG_EGRESS_PROXY)"
	case failure.Status < 500:
		return "egress proxy refused with status " + status + ": the sender's proxy rejects its credentials, or CONNECT to this address and port"
	default:
		return "connection failed: the sender's egress proxy could not reach the receiver (status " + status + ")"
	}
}
