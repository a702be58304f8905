package privatepg

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
)

const loopback = "127.0.0.1"

// choosePort prefers the port of the last run, so that a saved URL keeps working.
func (c *cluster) choosePort() (string, error) {
	if last, err := os.ReadFile(c.portFile()); err == nil {
		if port, err := freePort(string(last)); err == nil {
			return port, nil
		}
	}
	port, err := freePort("0")
	if err != nil {
		return "", fmt.Errorf("find a free port: %w", err)
	}
	return port, os.WriteFile(c.portFile(), []byte(port), 0o600)
}

// freePort returns the wanted port if it is free; "0" asks for any.
func freePort(wanted string) (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, wanted))
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

func (c *cluster) url(port string) (string, error) {
	password, err := os.ReadFile(c.passwordFile())
	if err != nil {
		return "", fmt.Errorf("read the password: %w", err)
	}
	address := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, strings.TrimSpace(string(password))),
		Host:     net.JoinHostPort(loopback, port),
		Path:     "/postgres",
		RawQuery: "sslmode=disable",
	}
	return address.String(), nil
}
