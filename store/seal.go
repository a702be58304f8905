package store

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// Sealed credentials are the data key's id, then the ciphertext. The endpoint's
// id is authenticated with them, so they open for no other endpoint.
const dataKeyIDBytes = 8

// Seal encrypts an endpoint's credentials under its org's data key. Doing so
// within an append keeps it from racing the org's deletion.
func (r *Keyring) Seal(ctx context.Context, a *Append, endpoint *domain.Endpoint, credentials *domain.Credentials) ([]byte, error) {
	row, err := r.ensure(ctx, a.Conn, endpoint.Org)
	if err != nil {
		return nil, fmt.Errorf("read the org's data key: %w", err)
	}
	key, err := r.unwrap(row)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(credentials)
	if err != nil {
		return nil, err
	}
	return newAEAD(key).Seal(binary.BigEndian.AppendUint64(nil, uint64(row.ID)), nil, plain, []byte(endpoint.ID)), nil
}

// Open decrypts an endpoint's credentials. Data keys are not cached, so one
// that has been destroyed is gone from every node.
func (r *Keyring) Open(ctx context.Context, q Querier, endpoint *domain.Endpoint) (*domain.Credentials, error) {
	if len(endpoint.Sealed) < dataKeyIDBytes {
		return nil, fmt.Errorf("endpoint %s has no credentials", endpoint.ID)
	}
	rows, _ := q.Query(ctx, selectDataKeys+`WHERE id = $1`, int64(binary.BigEndian.Uint64(endpoint.Sealed)))
	row, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[dataKey])
	if err != nil {
		return nil, fmt.Errorf("read the data key of org %s: %w", endpoint.Org, err)
	}
	key, err := r.unwrap(row)
	if err != nil {
		return nil, err
	}
	plain, err := newAEAD(key).Open(nil, nil, endpoint.Sealed[dataKeyIDBytes:], []byte(endpoint.ID))
	if err != nil {
		return nil, fmt.Errorf("decrypt the credentials of %s: %w", endpoint.ID, err)
	}
	credentials := new(domain.Credentials)
	return credentials, json.Unmarshal(plain, credentials)
}
