package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// Login is a browser's right to the dashboard or to one org's portal, or a
// one-time link that is traded for that right. Only its token's hash is stored.
type Login struct {
	domain.Scope
	Role      domain.Role
	Actor     string
	KeyID     string // of the key that it stands on; empty for the root key
	RootProof []byte // ties it to one root key
	Link      bool
	Expires   domain.Position
}

const loginColumns = `org, mode, role, actor, key_id, root_proof, link, expires`

// SaveLogin stores a login under its token.
func (s *Store) SaveLogin(ctx context.Context, token string, l Login) error {
	_, err := s.Reads.Exec(ctx, `INSERT INTO hooklog.logins (hash, `+loginColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		hashed(token), l.Org, l.Mode, l.Role, l.Actor, l.KeyID, l.RootProof, l.Link, l.Expires)
	if err != nil {
		return fmt.Errorf("save a login: %w", err)
	}
	return nil
}

// FindLogin returns nil if the token is unknown, has expired, or is a link's.
func (s *Store) FindLogin(ctx context.Context, token string) (*Login, error) {
	return s.queryLogin(ctx, `SELECT `+loginColumns+` FROM hooklog.logins WHERE hash = $1 AND NOT link AND expires > hooklog.clock()`, token)
}

// TakeLink uses up a link. Of all who bring its token in time, one gets it and the others nil.
func (s *Store) TakeLink(ctx context.Context, token string) (*Login, error) {
	return s.queryLogin(ctx, `DELETE FROM hooklog.logins WHERE hash = $1 AND link AND expires > hooklog.clock() RETURNING `+loginColumns, token)
}

// DeleteLogin ends a login, if there is one.
func (s *Store) DeleteLogin(ctx context.Context, token string) error {
	if _, err := s.Reads.Exec(ctx, `DELETE FROM hooklog.logins WHERE hash = $1`, hashed(token)); err != nil {
		return fmt.Errorf("delete a login: %w", err)
	}
	return nil
}

func (s *Store) queryLogin(ctx context.Context, sql, token string) (*Login, error) {
	l := new(Login)
	err := s.Reads.QueryRow(ctx, sql, hashed(token)).Scan(&l.Org, &l.Mode, &l.Role, &l.Actor, &l.KeyID, &l.RootProof, &l.Link, &l.Expires)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read a login: %w", err)
	}
	return l, nil
}

func hashed(token string) []byte {
	hash := domain.HashToken(token)
	return hash[:]
}
