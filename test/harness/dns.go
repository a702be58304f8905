package harness

import (
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"
)

// NoSuchHost is the answer for a name that does not resolve.
const NoSuchHost = ""

// DNS is a name server on loopback that knows only the names a test gives it.
type DNS struct {
	conn net.PacketConn

	mu      sync.Mutex
	answers map[string]*script[string]
}

func startDNS(t testing.TB) *DNS {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })

	d := &DNS{conn: conn, answers: map[string]*script[string]{}}
	go d.serve()
	return d
}

// Address returns the server's host and port.
func (d *DNS) Address() string { return d.conn.LocalAddr().String() }

// Script sets a name's answers, each an IPv4 address or NoSuchHost. Lookups take
// them in turn, and the last one repeats.
func (d *DNS) Script(name string, answers ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.answers[canonicalName(name)] = &script[string]{steps: answers}
}

func (d *DNS) serve() {
	packet := make([]byte, 1500)
	for {
		size, client, err := d.conn.ReadFrom(packet)
		if err != nil {
			return // closed
		}
		var query dnsmessage.Message
		if query.Unpack(packet[:size]) != nil || len(query.Questions) != 1 {
			continue
		}
		if response, err := d.respond(query.ID, query.Questions[0]).Pack(); err == nil {
			_, _ = d.conn.WriteTo(response, client)
		}
	}
}

func (d *DNS) respond(id uint16, question dnsmessage.Question) *dnsmessage.Message {
	response := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: id, Response: true, Authoritative: true, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	// A lookup asks for A and AAAA together; only the first takes a turn.
	if question.Type != dnsmessage.TypeA {
		return response
	}
	answer := d.nextAnswer(question.Name.String())
	if answer == NoSuchHost {
		response.RCode = dnsmessage.RCodeNameError
		return response
	}
	response.Answers = []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
		Body:   &dnsmessage.AResource{A: netip.MustParseAddr(answer).As4()},
	}}
	return response
}

func (d *DNS) nextAnswer(name string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if answers, known := d.answers[canonicalName(name)]; known {
		return answers.next()
	}
	return NoSuchHost
}

func canonicalName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
