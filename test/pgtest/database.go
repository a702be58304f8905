package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// adminTimeout is generous because dropping a database waits for a checkpoint.
const adminTimeout = 2 * time.Minute

// database is owned by a role of the same name.
type database struct {
	name string
	url  string
}

// CreateDatabase returns the URL of an empty database, owned by a new role that is no
// superuser. Both last until Stop.
func (s *Server) CreateDatabase(ctx context.Context) (string, error) {
	db, err := s.create(ctx)
	return db.url, err
}

// AdminURL returns a URL for the same database as databaseURL, as the server's admin role.
func (s *Server) AdminURL(databaseURL string) (string, error) {
	target, err := parseURL(databaseURL)
	if err != nil {
		return "", err
	}
	return s.urlOf(strings.TrimPrefix(target.Path, "/")).String(), nil
}

func (s *Server) create(ctx context.Context) (database, error) {
	// Both are only letters and digits, so they need no escaping.
	name, password := "hooklog_test_"+strings.ToLower(rand.Text()), rand.Text()

	// Noted first, so that Stop also clears away a half-made one.
	s.mu.Lock()
	s.databases[name] = struct{}{}
	s.mu.Unlock()

	statements := []string{
		fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", name, password),
		// An admin who is no superuser can give a database only to a role it belongs to.
		fmt.Sprintf("GRANT %s TO CURRENT_USER", name),
		fmt.Sprintf("CREATE DATABASE %[1]s OWNER %[1]s TEMPLATE template0 ENCODING 'UTF8'", name),
	}
	for setting, value := range s.databaseSettings {
		statements = append(statements, fmt.Sprintf("ALTER DATABASE %s SET %s = '%s'",
			name, pgx.Identifier{setting}.Sanitize(), strings.ReplaceAll(value, "'", "''")))
	}
	if err := s.exec(ctx, statements...); err != nil {
		return database{}, fmt.Errorf("create a test database: %w", err)
	}

	owner := s.urlOf(name, "user", "password")
	owner.User = url.UserPassword(name, password)
	return database{name: name, url: owner.String()}, nil
}

func (s *Server) drop(ctx context.Context, name string) error {
	if err := s.exec(ctx, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)", "DROP ROLE IF EXISTS "+name); err != nil {
		return fmt.Errorf("drop test database %s: %w", name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.databases, name)
	return nil
}

func (s *Server) ping(ctx context.Context) error { return s.exec(ctx, "SELECT 1") }

// exec runs each statement on its own, since CREATE DATABASE refuses to be in a transaction.
func (s *Server) exec(ctx context.Context, statements ...string) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// urlOf is the admin's URL for another database. Query parameters override the rest of a
// URL, so the caller names those that are in its way.
func (s *Server) urlOf(name string, dropParameters ...string) *url.URL {
	target := *s.admin
	target.Path = "/" + name
	query := target.Query()
	query.Del("dbname")
	for _, parameter := range dropParameters {
		query.Del(parameter)
	}
	// Postgres clients do not read "+" as a space.
	target.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return &target
}

// parseURL keeps the text out of its error, since it may hold a password.
func parseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || (parsed.Scheme != "postgres" && parsed.Scheme != "postgresql") {
		return nil, errors.New("not a postgres:// URL")
	}
	return parsed, nil
}
