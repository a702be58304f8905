package rig

import (
	"io"
	"net"
)

// Tarpit stands for every hanging endpoint: it reads whatever comes and never answers.
type Tarpit struct {
	url      string
	listener net.Listener
}

// StartTarpit listens on loopback until Close.
func StartTarpit() (*Tarpit, error) {
	listener, err := listenOnLoopback()
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(io.Discard, conn) // Ends when the sender gives up.
			}()
		}
	}()
	return &Tarpit{url: "http://" + listener.Addr().String(), listener: listener}, nil
}

// Close stops accepting connections.
func (t *Tarpit) Close() { _ = t.listener.Close() }
