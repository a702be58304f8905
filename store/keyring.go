package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

const keyBytes = 32

// Keyring holds the configured keys, which wrap the orgs' data keys. The first one wraps new ones.
type Keyring struct{ keys []wrappingKey }

type wrappingKey struct {
	fingerprint string
	aead        cipher.AEAD
}

// NewEncryptionKey makes a value for HOOKLOG_ENCRYPTION_KEYS.
func NewEncryptionKey() string { return base64.StdEncoding.EncodeToString(randomKey()) }

// ParseKeyring reads comma-separated base64 keys.
func ParseKeyring(text string) (*Keyring, error) {
	ring := new(Keyring)
	for i, encoded := range strings.Split(text, ",") {
		key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
		if err != nil || len(key) != keyBytes {
			return nil, fmt.Errorf("key %d is not the base64 of %d bytes; make one with: openssl rand -base64 32", i+1, keyBytes)
		}
		sum := sha256.Sum256(key)
		ring.keys = append(ring.keys, wrappingKey{hex.EncodeToString(sum[:6]), newAEAD(key)})
	}
	return ring, nil
}

// dataKey is a row of hooklog.data_keys.
type dataKey struct {
	Org       string
	ID        int64
	WrappedBy string
	Wrapped   []byte
}

const selectDataKeys = `SELECT org, id, wrapped_by, wrapped FROM hooklog.data_keys `

func (r *Keyring) wrap(org string, id int64, key []byte) dataKey {
	return dataKey{org, id, r.keys[0].fingerprint, r.keys[0].aead.Seal(nil, nil, key, []byte(org))}
}

func (r *Keyring) unwrap(row dataKey) ([]byte, error) {
	for _, key := range r.keys {
		if key.fingerprint == row.WrappedBy {
			return key.aead.Open(nil, nil, row.Wrapped, []byte(row.Org))
		}
	}
	return nil, fmt.Errorf("HOOKLOG_ENCRYPTION_KEYS lacks the key (fingerprint %s) that this database's secrets are encrypted with: "+
		"add it to the list", row.WrappedBy)
}

// Check fails if the database holds a data key that the keyring cannot unwrap.
// A first start leaves a key of no org, so that even on an empty database nodes
// cannot start with keys that differ.
func (r *Keyring) Check(ctx context.Context, q Querier) error {
	if _, err := r.ensure(ctx, q, ""); err != nil {
		return err
	}
	rows, _ := q.Query(ctx, `SELECT DISTINCT ON (wrapped_by) org, id, wrapped_by, wrapped FROM hooklog.data_keys`)
	samples, err := pgx.CollectRows(rows, pgx.RowToStructByPos[dataKey])
	for _, sample := range samples {
		if _, err := r.unwrap(sample); err != nil {
			return err
		}
	}
	return err
}

// ensure finds an org's data key, or makes it.
func (r *Keyring) ensure(ctx context.Context, q Querier, org string) (dataKey, error) {
	for {
		rows, _ := q.Query(ctx, selectDataKeys+`WHERE org = $1`, org)
		row, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[dataKey])
		if !errors.Is(err, pgx.ErrNoRows) {
			return row, err
		}
		row = r.wrap(org, int64(binary.BigEndian.Uint64(randomKey())>>1), randomKey())
		made, err := q.Exec(ctx, `INSERT INTO hooklog.data_keys VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			row.Org, row.ID, row.WrappedBy, row.Wrapped)
		if err != nil || made.RowsAffected() == 1 {
			return row, err
		}
	}
}

// Rewrap puts every data key under the first configured key, and counts them.
// The data keys stay the same, so the log and running nodes are untouched.
func (r *Keyring) Rewrap(ctx context.Context, q Querier) (count int, err error) {
	for {
		rows, _ := q.Query(ctx, selectDataKeys+`WHERE wrapped_by <> $1 LIMIT 1000`, r.keys[0].fingerprint)
		page, err := pgx.CollectRows(rows, pgx.RowToStructByPos[dataKey])
		if err != nil || len(page) == 0 {
			return count, err
		}
		batch := new(pgx.Batch)
		for _, row := range page {
			key, err := r.unwrap(row)
			if err != nil {
				return count, err
			}
			row = r.wrap(row.Org, row.ID, key)
			batch.Queue(`UPDATE hooklog.data_keys SET wrapped_by = $2, wrapped = $3 WHERE id = $1`, row.ID, row.WrappedBy, row.Wrapped)
		}
		if err := q.SendBatch(ctx, batch).Close(); err != nil {
			return count, err
		}
		count += len(page)
	}
}

// DestroyDataKey makes all that was sealed for the org unreadable, when the append commits.
func (a *Append) DestroyDataKey(org *domain.Org) {
	a.Batch.Queue(`DELETE FROM hooklog.data_keys WHERE org = $1`, org.ID)
}

func randomKey() []byte {
	key := make([]byte, keyBytes)
	rand.Read(key)
	return key
}

// newAEAD is AES-256-GCM with the nonce in the ciphertext. Neither call can fail on a key of this size.
func newAEAD(key []byte) cipher.AEAD {
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
