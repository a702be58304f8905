package dispatch

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/hooklog/hooklog/dispatch/wire"
	"github.com/hooklog/hooklog/domain"
)

// cause says why a request got no response, in words for the receiver's owner.
// It leaves out this node's own addresses, which Go's errors spell out.
func cause(err error, timeout time.Duration) string {
	if token, ok := errors.AsType[tokenError](err); ok {
		return token.cause(timeout)
	}
	if proxy, ok := errors.AsType[*wire.ProxyError](err); ok {
		return proxyCause(proxy, timeout)
	}
	if refusal, ok := errors.AsType[*domain.AddressError](err); ok {
		return "address refused: " + refusal.Error()
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return "DNS lookup failed: no such host as " + dns.Name
		}
		return "DNS lookup failed: the name servers gave no answer for " + dns.Name
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "TLS certificate rejected: " + strings.TrimPrefix(certificate.Err.Error(), "x509: ")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "TLS handshake failed: the server does not speak TLS on this port"
	}
	network, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded), network != nil && network.Timeout():
		return "timeout: no response within " + timeout.String()
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused: nothing is listening at that address and port"
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "connection reset by the receiver before it responded"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "connection closed by the receiver before it responded"
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	if detail, ok := strings.CutPrefix(err.Error(), "tls: "); ok {
		return "TLS handshake failed: " + detail
	}
	return "request failed: " + err.Error()
}
