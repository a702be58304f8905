// Package privatepg runs a Postgres server that belongs to one process: it listens on
// loopback only, keeps its data across restarts and never outlives its parent.
package privatepg

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// Config says where a server keeps its data and how it runs.
type Config struct {
	// Dir is created if need be. The server keeps to its subfolder "postgres", so the
	// caller may store its own files beside it. As root, Postgres runs under another
	// account, so Dir is made searchable (not listable) by others, and the folders above
	// it must be so already.
	Dir string

	// Settings are extra server settings, as for postgres -c. They cannot change where
	// the server listens.
	Settings map[string]string

	// Binaries is the folder that holds initdb and postgres. When it is empty, installed
	// binaries are used, and failing that downloaded ones.
	Binaries string
}

// Server is a running Postgres. Its methods are safe for concurrent use.
type Server struct {
	url  string
	stop func() error
}

// Start runs the server kept in cfg.Dir, creating it on first use, and returns once it
// accepts connections. ctx bounds only the start: the server runs until Stop, or until
// this process ends in any way.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	server, err := start(ctx, cfg, systemSources())
	if err != nil {
		return nil, fmt.Errorf("start private Postgres: %w", err)
	}
	return server, nil
}

func start(ctx context.Context, cfg Config, from sources) (*Server, error) {
	cluster, err := openCluster(ctx, cfg.Dir)
	if err != nil {
		return nil, err
	}
	major, err := cluster.majorVersion()
	if err != nil {
		return nil, errors.Join(err, cluster.close())
	}
	bin, err := from.choose(ctx, cfg.Binaries, major)
	if err != nil {
		return nil, errors.Join(err, cluster.close())
	}
	release := func() error { return errors.Join(bin.release(), cluster.close()) }

	if major == anyMajor {
		if err := cluster.create(ctx, bin); err != nil {
			return nil, errors.Join(err, release())
		}
	}
	process, err := launch(ctx, cluster, bin, cfg.Settings)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return &Server{
		url:  process.url,
		stop: sync.OnceValue(func() error { return errors.Join(process.stop(), release()) }),
	}, nil
}

// URL connects as the superuser to the database "postgres". It holds the password, and
// stays the same across restarts unless another program has taken the port.
func (s *Server) URL() string { return s.url }

// Stop ends every connection, shuts the server down and frees its folder for the next
// Start. Later calls return the first one's result.
func (s *Server) Stop() error {
	if err := s.stop(); err != nil {
		return fmt.Errorf("stop private Postgres: %w", err)
	}
	return nil
}
