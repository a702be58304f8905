package harness

import (
	"io"
	"net"
	"net/http"
)

// Reply is how a receiver answers one request, whose body it has already read.
// One that blocks must return when the request's context ends.
type Reply = http.HandlerFunc

// OK answers 200.
func OK(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }

// Status answers with a status and no body.
func Status(status int) Reply { return Body(status, "") }

// Body answers with a status and a body.
func Body(status int, body string) Reply {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Header answers with a status and one header.
func Header(status int, name, value string) Reply {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(name, value)
		w.WriteHeader(status)
	}
}

// HoldUntil answers 200 once release is closed.
func HoldUntil(release <-chan struct{}) Reply {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			OK(w, r)
		case <-r.Context().Done():
			HangUp(w, r)
		}
	}
}

// Hang never answers.
func Hang(w http.ResponseWriter, r *http.Request) { HoldUntil(nil)(w, r) }

// HangUp closes the connection without finishing an answer.
func HangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// Reset ends a plain HTTP connection with a TCP reset.
func Reset(w http.ResponseWriter, _ *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(err)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
