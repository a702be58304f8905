package wire_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/dispatch/wire"
)

func TestAConnectionIsKeptOnlyAfterAWholeAnswer(t *testing.T) {
	long := strings.Repeat("x", 20_000)
	inTheClearAndOverTLS(t, func(t *testing.T, url string) {
		for name, row := range map[string]struct {
			answer      string
			status      int
			body        string
			connections int
		}{
			"plain":       {ok, 200, "ok", 1},
			"no content":  {"HTTP/1.1 204 No Content\r\n\r\n", 204, "", 1},
			"interim":     {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + ok, 200, "ok", 1},
			"chunked":     {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1;x=y\r\nk\r\n0\r\nTrailing: z\r\n\r\n", 200, "ok", 1},
			"bare LF":     {"HTTP/1.1 200\nContent-Length: 2\n\nok", 200, "ok", 1},
			"a true 408":  {bare(408), 408, "", 1},
			"bad chunk":   {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\nzz\r\n", 200, "ok", 2},
			"closing":     {"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", 200, "", 2},
			"HTTP/1.0":    {"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", 200, "", 2},
			"upgrade":     {"HTTP/1.1 101 Switching Protocols\r\n\r\n", 101, "", 2},
			"two answers": {bare(500) + ok, 500, "", 2},
			"long":        {"HTTP/1.1 200 OK\r\nContent-Length: 20000\r\n\r\n" + long, 200, long[:wire.MaxBodyBytes], 2},
		} {
			t.Run(name, func(t *testing.T) {
				var requests atomic.Int64
				s := serve(t, url, always(row.answer, &requests))
				for range 2 {
					assert.Equal(t, row.body, string(s.expect(t, row.status).Body))
				}
				assert.Len(t, s.dialed, row.connections)
				assert.EqualValues(t, 2, requests.Load())
			})
		}
	})
}

func TestAnEndlessAnswerIsCutOff(t *testing.T) {
	for name, row := range map[string]struct{ start, again, failure string }{
		"headers":     {"HTTP/1.1 200 OK\r\n", "X-More: 1\r\n", "too large"},
		"one header":  {"HTTP/1.1 200 OK\r\nX-More: ", "1111", "too large"},
		"status line": {"HTTP/1.1 200 ", "OKOK", "too large"},
		"interim":     {"", "HTTP/1.1 102 Processing\r\n\r\n", "too large"},
		"body":        {"HTTP/1.1 200 OK\r\n\r\n", "more", ""},
		"chunks":      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "1\r\nx\r\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, "http://example.com/", func(p peer) {
				p.receive()
				for alive := p.say(row.start); alive; alive = p.say(strings.Repeat(row.again, 100)) {
				}
			})
			if row.failure == "" {
				assert.LessOrEqual(t, len(s.expect(t, 200).Body), wire.MaxBodyBytes)
				return
			}
			_, err := s.post(patience, nil)
			assert.ErrorContains(t, err, row.failure)
		})
	}
}

func TestAnAnswerThatIsNotHTTPIsAnErrorThatDoesNotQuoteIt(t *testing.T) {
	for _, answer := range []string{
		"{\"card\":\"4242\"}\r\n\r\n",
		"HTTP/1.1 4242 OK\r\n\r\n",
		"HTTP/1.1 000 4242\r\n\r\n",
		"HTTP/1.1 200 OK\r\n4242\r\n\r\n",
		"HTTP/1.1 200 OK\r\nContent-Length: 4242\r\nContent-Length: 1\r\n\r\n",
	} {
		_, err := serve(t, "http://example.com/", always(answer, new(atomic.Int64))).post(patience, nil)
		assert.EqualError(t, err, "the response is not valid HTTP/1.1", answer)
	}
}

func TestASilentReceiverCostsOnlyTheDeadline(t *testing.T) {
	inTheClearAndOverTLS(t, func(t *testing.T, url string) {
		for _, body := range [][]byte{nil, make([]byte, 16<<20)} {
			began := time.Now()
			_, err := serve(t, url, func(peer) {}).post(100*time.Millisecond, body)
			assert.True(t, os.IsTimeout(err), "%v", err)
			assert.Less(t, time.Since(began), patience)
		}
	})
}

func TestAnAnswerBeforeTheEndOfALargeBodyCounts(t *testing.T) {
	inTheClearAndOverTLS(t, func(t *testing.T, url string) {
		for _, hangsUp := range []bool{true, false} {
			s := serve(t, url, func(p peer) {
				_, _ = http.ReadRequest(p.reader)
				if p.say(bare(413)); hangsUp {
					_ = p.Close()
				}
			})
			began := time.Now()
			response, err := s.post(patience, make([]byte, 16<<20))
			require.NoError(t, err)
			assert.Equal(t, 413, response.Status)
			assert.Less(t, time.Since(began), patience/2, "it should not wait for the deadline")

			s.expect(t, 413)
			assert.Len(t, s.dialed, 2, "half a request was left on the first connection")
		}
	})
}

func TestASlowReaderGetsTheWholeOfALargeBodyAfterAnInterimOrAnEarlyAnswer(t *testing.T) {
	inTheClearAndOverTLS(t, func(t *testing.T, url string) {
		for _, early := range []string{"HTTP/1.1 100 Continue\r\n\r\n", ok} {
			received := make(chan int64, 1)
			s := serve(t, url, func(p peer) {
				request, _ := http.ReadRequest(p.reader)
				p.say(early)
				time.Sleep(50 * time.Millisecond) // the behaviour under test
				n, _ := io.Copy(io.Discard, request.Body)
				if received <- n; early != ok {
					p.say(ok)
				}
			})
			response, err := s.post(patience, make([]byte, 16<<20))
			require.NoError(t, err)
			assert.Equal(t, 200, response.Status)
			assert.EqualValues(t, 16<<20, <-received)
		}
	})
}

func TestBytesOnAnIdleConnectionAreNotTakenForTheNextAnswer(t *testing.T) {
	inTheClearAndOverTLS(t, func(t *testing.T, url string) {
		idle, said := make(chan struct{}), make(chan struct{})
		s := serve(t, url, func(p peer) {
			p.receive()
			if p.say(bare(500)); p.number == 1 {
				<-idle
				p.say(ok)
				close(said)
			}
		})
		s.expect(t, 500)
		close(idle)
		<-said
		s.expect(t, 500)
	})
}

func TestARecordThatTLSHasReadAheadIsNotTakenForTheNextAnswer(t *testing.T) {
	said := make(chan struct{}, 2)
	s := serve(t, "http://example.com/", func(p peer) {
		gathered := &gatheringConn{Conn: p.Conn}
		secured := tls.Server(gathered, serverTLS)
		p = peer{Conn: secured, reader: bufio.NewReader(secured)}
		p.receive()
		gathered.holding = true
		p.say(bare(500))
		p.say(ok)
		_, _ = gathered.Conn.Write(gathered.held)
		said <- struct{}{}
	})
	s.to = wire.NewDestination(&url.URL{Scheme: "https", Host: "example.com"})
	s.expect(t, 500)
	<-said
	s.expect(t, 500)
}

// gatheringConn holds back writes, so that several TLS records can leave in one packet.
type gatheringConn struct {
	net.Conn
	holding bool
	held    []byte
}

func (c *gatheringConn) Write(data []byte) (int, error) {
	if !c.holding {
		return c.Conn.Write(data)
	}
	c.held = append(c.held, data...)
	return len(data), nil
}

func TestARequestThatCrossesTheClosingOfAnIdleConnectionGoesAgain(t *testing.T) {
	inTheClearAndOverTLS(t, func(t *testing.T, url string) {
		for _, goodbye := range []string{"", "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"} {
			s := serve(t, url, func(p peer) {
				p.receive()
				p.say(ok)
				p.receive()
				p.say(goodbye)
				_ = p.Close()
			})
			s.expect(t, 200)
			s.expect(t, 200)
			assert.Len(t, s.dialed, 2)
		}
	})
}

func TestHostsAreSpelledForTheWire(t *testing.T) {
	for url, want := range map[string]struct{ dialed, host, uri string }{
		"http://Bücher.test/é?a=1":  {"xn--bcher-kva.test:80", "xn--bcher-kva.test", "/%C3%A9?a=1"},
		"http://[::1]":              {"[::1]:80", "[::1]", "/"},
		"https://[::1]:8443/a%2Fb":  {"[::1]:8443", "[::1]:8443", "/a%2Fb"},
		"http://my_app.test:81/x":   {"my_app.test:81", "my_app.test:81", "/x"},
		"https://example.com./hook": {"example.com.:443", "example.com.", "/hook"},
	} {
		seen := make(chan *http.Request, 1)
		s := serve(t, url, func(p peer) {
			seen <- p.receive()
			p.say(ok)
		})
		s.expect(t, 200)
		request := <-seen
		assert.Equal(t, []string{want.dialed, want.host, want.uri}, []string{s.dialed[0], request.Host, request.RequestURI})
	}
}

func TestACertificateForAnotherNameGetsNoRequest(t *testing.T) {
	var requests atomic.Int64
	_, err := serve(t, "https://other.test/", always(ok, &requests)).post(patience, nil)
	assert.ErrorAs(t, err, new(*tls.CertificateVerificationError))
	assert.Zero(t, requests.Load())
}

func TestAProxyThatStallsOrRefusesIsAnError(t *testing.T) {
	for answer, status := range map[string]int{"": 0, "nonsense\r\n\r\n": 0, bare(407): 407, "HTTP/1.1 200 OK\r\n\r\n" + ok: 0} {
		s := serve(t, "http://example.com/", always(answer, new(atomic.Int64)))
		proxy, err := wire.ParseProxy("PROXY", "http://"+s.address)
		require.NoError(t, err)
		timeout := patience
		if answer == "" {
			timeout = 100 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		_, err = proxy.Tunnel(ctx, netip.MustParseAddrPort(s.address))
		cancel()
		var failure *wire.ProxyError
		require.ErrorAs(t, err, &failure, answer)
		assert.Equal(t, status, failure.Status, answer)
	}
}
