package rig

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// Receiver stands for every healthy endpoint. It notes each webhook in the ledger and answers 200.
type Receiver struct {
	url             string
	certificatePath string // empty without TLS
	listener        net.Listener
	ledger          *ledger
	answerAfter     time.Duration
	inFlight        atomic.Int64
}

func startReceiver(ledger *ledger, setup Setup, dir string) (*Receiver, error) {
	listener, err := listenOnLoopback()
	if err != nil {
		return nil, err
	}
	r := &Receiver{url: "http://" + listener.Addr().String(), listener: listener, ledger: ledger, answerAfter: setup.AnswerAfter}
	if setup.TLS {
		r.url, r.certificatePath = "https://"+listener.Addr().String(), filepath.Join(dir, "receiver.pem")
		certificate, err := writeLoopbackCertificate(r.certificatePath)
		if err != nil {
			r.close()
			return nil, err
		}
		r.listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
	}

	// The server would log each connection that a stopping sender drops.
	server := &fasthttp.Server{Handler: r.receive, Logger: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(r.listener) }() // A failure shows as lost deliveries.
	return r, nil
}

// InFlight is how many webhooks are waiting for their answer now.
func (r *Receiver) InFlight() int { return int(r.inFlight.Load()) }

func (r *Receiver) receive(request *fasthttp.RequestCtx) {
	org, endpoint := parseEndpointPath(request.Path())
	r.ledger.arrive(serialOf(request.PostBody()), org, endpoint)
	r.inFlight.Add(1)
	time.Sleep(r.answerAfter)
	r.inFlight.Add(-1)
}

func (r *Receiver) close() { _ = r.listener.Close() }

func endpointPath(org, endpoint int) string { return fmt.Sprintf("/%d/%d", org, endpoint) }

func parseEndpointPath(path []byte) (org, endpoint int) {
	orgDigits, endpointDigits, _ := bytes.Cut(bytes.TrimPrefix(path, []byte("/")), []byte("/"))
	return parseNumber(orgDigits), parseNumber(endpointDigits)
}

// parseNumber returns -1, which the ledger refuses, for anything but digits.
func parseNumber(digits []byte) int {
	number, err := fasthttp.ParseUint(digits)
	if err != nil {
		return -1
	}
	return number
}
