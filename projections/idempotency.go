package projections

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// IdempotencyWindow is how long a key is remembered.
const IdempotencyWindow = 24 * time.Hour

// Idempotency is a request's key, and a hash of what it asked for. The zero value is no key.
type Idempotency struct {
	scopedKey
	fingerprint []byte
}

type scopedKey struct {
	domain.Scope
	key string
}

// NewIdempotency files a key under a kind of request, so that a customer who
// may create endpoints cannot use up the keys of the operator's events.
func NewIdempotency(scope domain.Scope, kind, key string, fingerprint []byte) Idempotency {
	if key == "" {
		return Idempotency{}
	}
	return Idempotency{scopedKey{scope, kind + ":" + key}, fingerprint}
}

func draftIdempotency(draft *domain.Draft) Idempotency {
	if draft.IdempotencyKey == "" {
		return Idempotency{}
	}
	return NewIdempotency(draft.Scope, "event", draft.IdempotencyKey, draft.Fingerprint())
}

// claim is the first use of a key. It holds positions, never an answer, which might show a secret.
type claim struct {
	fingerprint []byte
	facts       []domain.Position
	unwritten   bool
}

// claims are the keys that a transaction has looked up or used.
type claims map[scopedKey]*claim

func errKeyReused() error {
	return domain.Refuse(domain.Conflict, "idempotency_key_reused", "idempotency_key",
		"this idempotency key was used in the last 24 hours for a different request: use a new key for each new request")
}

// loadClaims reads the earlier uses of some keys, in one query.
func (tx *Tx) loadClaims(keys []Idempotency) error {
	if len(keys) == 0 {
		return nil
	}
	rows, err := tx.query(`
		SELECT k.* FROM unnest($1::text[], $2::text[], $3::text[]) AS wanted (org, mode, key),
		LATERAL (SELECT org, mode, key, fingerprint, facts FROM hooklog.idempotency_keys k
		         WHERE (k.org, k.mode, k.key) = (wanted.org, wanted.mode, wanted.key) AND expires > $4 LIMIT 1) AS k`,
		store.Column(keys, func(k Idempotency) string { return k.Org }),
		store.Column(keys, func(k Idempotency) string { return k.Mode }),
		store.Column(keys, func(k Idempotency) string { return k.key }), tx.Now)
	if err != nil {
		return err
	}
	var key scopedKey
	var found claim
	_, err = pgx.ForEachRow(rows, []any{&key.Org, &key.Mode, &key.key, &found.fingerprint, &found.facts}, func() error {
		if slices.Max(found.facts) >= tx.Directory.HistoryStart(key.Org) {
			tx.claims[key] = new(found)
		}
		found = claim{}
		return nil
	})
	if err != nil {
		return fmt.Errorf("read idempotency keys: %w", err)
	}
	return nil
}

// earlier returns what the key's first request appended, or nil if this is the first.
func (c claims) earlier(key Idempotency) ([]domain.Position, error) {
	first := c[key.scopedKey]
	if first == nil {
		return nil, nil
	}
	if !bytes.Equal(first.fingerprint, key.fingerprint) {
		return first.facts, errKeyReused()
	}
	return first.facts, nil
}

func (c claims) add(key Idempotency, facts ...domain.Position) {
	if key.key != "" {
		c[key.scopedKey] = &claim{key.fingerprint, facts, true}
	}
}

func (c claims) write(tx *Tx) {
	var keys []scopedKey
	for key, claim := range c {
		if claim.unwritten {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return
	}
	tx.Batch.Queue(`
		INSERT INTO hooklog.idempotency_keys (org, mode, key, fingerprint, facts, expires)
		SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]), unnest($4::bytea[]), unnest($5::text[])::bigint[], $6
		ON CONFLICT (org, mode, key) DO UPDATE
		SET fingerprint = excluded.fingerprint, facts = excluded.facts, expires = excluded.expires`,
		store.Column(keys, func(k scopedKey) string { return k.Org }),
		store.Column(keys, func(k scopedKey) string { return k.Mode }),
		store.Column(keys, func(k scopedKey) string { return k.key }),
		store.Column(keys, func(k scopedKey) []byte { return c[k].fingerprint }),
		store.Column(keys, func(k scopedKey) string { return store.ArrayLiteral(c[k].facts) }),
		tx.Now.Add(IdempotencyWindow))
}

// Once runs change, which puts an object, unless the key has been used. Then it
// returns the object as the first request left it.
func Once[T domain.Object](tx *Tx, key Idempotency, change func() (T, error)) (object T, repeated bool, err error) {
	if key.key != "" {
		if err := tx.loadClaims([]Idempotency{key}); err != nil {
			return object, false, err
		}
	}
	facts, err := tx.claims.earlier(key)
	if err != nil {
		return object, false, err
	}
	if facts == nil {
		if object, err = change(); err == nil {
			tx.claims.add(key, object.Base().Updated)
		}
		return object, false, err
	}
	first, err := store.ReadChange(tx.ctx, tx.Conn, facts[0])
	if err != nil {
		return object, false, fmt.Errorf("read the first answer: %w", err)
	}
	decoded, err := domain.DecodeObject(first.Kind, first.State)
	object, _ = decoded.(T)
	return object, true, err
}
