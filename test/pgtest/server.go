package pgtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"sync"

	"github.com/hooklog/hooklog/cmd/privatepg"
)

const (
	urlVariable      = "HOOKLOG_TEST_DATABASE_URL"
	binariesVariable = "HOOKLOG_TEST_POSTGRES_BIN"
)

// Binaries returns the folder of the Postgres programs to test with, if there is one.
func Binaries() (dir string, ok bool) {
	if named := os.Getenv(binariesVariable); named != "" {
		return named, true
	}
	return privatepg.Installed()
}

// Server is a Postgres to create databases on. Its methods are safe for concurrent use.
type Server struct {
	admin *url.URL
	// databaseSettings stand in for server settings on a server that is not ours to configure.
	databaseSettings map[string]string
	shutDown         func() error

	mu        sync.Mutex
	databases map[string]struct{} // created and not yet dropped
}

// Start provides a server with full durability and the given extra settings, as for
// postgres -c. The server of HOOKLOG_TEST_DATABASE_URL is left as it is: there the settings
// apply to each new database, and one that cannot makes CreateDatabase fail.
func Start(ctx context.Context, settings map[string]string) (*Server, error) {
	if existing := os.Getenv(urlVariable); existing != "" {
		return useExisting(ctx, existing, settings)
	}

	// Parallel tests each run services with connection pools of their own.
	all := map[string]string{"max_connections": "500"}
	maps.Copy(all, settings)

	if binaries, ok := Binaries(); ok {
		return startPrivate(ctx, binaries, all)
	}
	server, containerErr := startContainer(ctx, all)
	if containerErr == nil {
		return server, nil
	}
	server, downloadErr := startPrivate(ctx, "", all)
	if downloadErr == nil {
		return server, nil
	}
	return nil, fmt.Errorf("no Postgres to test on: install it, start Docker or set %s\ncontainer: %w\ndownload: %w",
		urlVariable, containerErr, downloadErr)
}

// newServer takes over shutDown, and calls it if it fails.
func newServer(adminURL string, shutDown func() error) (*Server, error) {
	admin, err := parseURL(adminURL)
	if err != nil {
		return nil, errors.Join(err, shutDown())
	}
	return &Server{admin: admin, shutDown: sync.OnceValue(shutDown), databases: map[string]struct{}{}}, nil
}

func useExisting(ctx context.Context, adminURL string, settings map[string]string) (*Server, error) {
	server, err := newServer(adminURL, func() error { return nil })
	if err == nil {
		server.databaseSettings = maps.Clone(settings)
		err = server.ping(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", urlVariable, err)
	}
	return server, nil
}

func startPrivate(ctx context.Context, binaries string, settings map[string]string) (*Server, error) {
	dir, err := os.MkdirTemp("", "hooklog-pgtest-")
	if err != nil {
		return nil, fmt.Errorf("create a data folder: %w", err)
	}
	private, err := privatepg.Start(ctx, privatepg.Config{Dir: dir, Settings: settings, Binaries: binaries})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return newServer(private.URL(), func() error { return errors.Join(private.Stop(), os.RemoveAll(dir)) })
}

// URL connects as the server's admin role.
func (s *Server) URL() string { return s.admin.String() }

// Stop drops the databases made through s, then removes the server if Start created it.
func (s *Server) Stop() error {
	s.mu.Lock()
	names := slices.Collect(maps.Keys(s.databases))
	s.mu.Unlock()

	var errs []error
	for _, name := range names {
		errs = append(errs, s.drop(context.Background(), name))
	}
	return errors.Join(append(errs, s.shutDown())...)
}
