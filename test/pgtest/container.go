package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
)

const (
	containerTag  = "17-alpine"
	containerPort = "5432/tcp"

	// containerLifetime ends a container whose tests were killed before they could remove it.
	containerLifetime = 2 * time.Hour
)

func startContainer(ctx context.Context, settings map[string]string) (*Server, error) {
	pool, err := dockertest.NewPool("")
	if err != nil {
		return nil, fmt.Errorf("find a Docker engine: %w", err)
	}
	return startContainerOn(ctx, pool, settings)
}

func startContainerOn(ctx context.Context, pool *dockertest.Pool, settings map[string]string) (*Server, error) {
	// A pool is made without a word to the engine, which may not be there.
	pingCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := pool.Client.PingWithContext(pingCtx); err != nil {
		return nil, fmt.Errorf("reach the Docker engine: %w", err)
	}

	password := rand.Text()
	container, err := pool.RunWithOptions(containerOptions(password, settings), func(host *docker.HostConfig) {
		host.PublishAllPorts = false // it would publish on every interface
		host.AutoRemove = true
		host.ShmSize = 256 << 20
	})
	if err != nil {
		return nil, fmt.Errorf("run postgres:%s: %w", containerTag, err)
	}
	adminURL := fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%s/postgres?sslmode=disable", password, container.GetPort(containerPort))
	server, err := newServer(adminURL, container.Close)
	if err != nil {
		return nil, err
	}

	patience := backoff.NewExponentialBackOff(backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(time.Minute))
	if err := backoff.Retry(func() error { return server.ping(ctx) }, backoff.WithContext(patience, ctx)); err != nil {
		return nil, errors.Join(fmt.Errorf("wait for the container: %w", err), server.Stop())
	}
	// Expire is a "docker stop" with a signal that Postgres ignores and a long grace period.
	if err := container.Expire(uint(containerLifetime.Seconds())); err != nil {
		return nil, errors.Join(fmt.Errorf("limit the container's lifetime: %w", err), server.Stop())
	}
	return server, nil
}

func containerOptions(password string, settings map[string]string) *dockertest.RunOptions {
	command := []string{"postgres"}
	for name, value := range settings {
		command = append(command, "-c", name+"="+value)
	}
	return &dockertest.RunOptions{
		Repository:   "postgres",
		Tag:          containerTag,
		Env:          []string{"POSTGRES_PASSWORD=" + password},
		Cmd:          command,
		PortBindings: map[docker.Port][]docker.PortBinding{containerPort: {{HostIP: "127.0.0.1"}}},
	}
}
