// Package service is what callers can do with Hooklog: who may do what, what is
// valid, and what the answers hold. The API and the dashboard are two ways into it.
package service

import (
	"context"
	"crypto/sha256"
	"sync"

	"github.com/hooklog/hooklog/dispatch"
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// Service is safe for concurrent use.
type Service struct {
	Ledger        *projections.Ledger
	Sender        *dispatch.Sender
	Dispatcher    *dispatch.Dispatcher
	Keyring       *store.Keyring
	RootKeys      [][sha256.Size]byte // hashed
	MaxEventBytes int
	Dispatches    bool // this node has the dispatch role

	streams openStreams

	testsMu sync.Mutex
	tests   map[string]int // test events under way, by org
}

func (s *Service) directory() *projections.Directory { return s.Ledger.Directory }

func (s *Service) reads() store.Querier { return s.Ledger.Store.Reads }

// find looks up an object that the caller may see. Outside a transaction, call
// Sync first, so that what another node has just returned is found.
func find[T domain.Object](s *Service, c Caller, id string) (T, error) {
	object, err := findEvenDeleted[T](s, c, id)
	if err == nil && object.Base().Deleted {
		err = domain.NotFound(string(object.Kind()), id)
	}
	return object, err
}

func findEvenDeleted[T domain.Object](s *Service, c Caller, id string) (T, error) {
	var none T
	object := projections.Find[T](s.directory(), id)
	if any(object) == any(none) || !c.sees(object) || object.Base().Number < s.historyStart(c) {
		return none, domain.NotFound(string(none.Kind()), id)
	}
	return object, nil
}

// get is find for a read.
func get[T domain.Object](ctx context.Context, s *Service, c Caller, id string) (object T, err error) {
	if err := s.beginRead(ctx, c, domain.MayRead); err != nil {
		return object, err
	}
	return find[T](s, c, id)
}

// beginRead checks the caller, and brings the node up to date.
func (s *Service) beginRead(ctx context.Context, c Caller, permission domain.Permission) error {
	if err := c.Require(permission); err != nil {
		return err
	}
	return s.Ledger.Sync(ctx)
}

// change checks that the caller may write to one org and mode, and runs a transaction.
func (s *Service) change(ctx context.Context, c Caller, permission domain.Permission, fill func(*projections.Tx) error) error {
	if err := c.RequireWrite(permission); err != nil {
		return err
	}
	return s.transact(ctx, c, fill)
}

// transact runs a transaction unless the caller's key has been revoked by then. A request
// that was under way would otherwise leave a deleted org a new key or endpoint.
func (s *Service) transact(ctx context.Context, c Caller, fill func(*projections.Tx) error) error {
	return s.Ledger.Transact(ctx, func(tx *projections.Tx) error {
		if key := projections.Find[*domain.Key](tx.Directory, c.KeyID); key != nil && key.Deleted {
			return errInvalidKey()
		}
		return fill(tx)
	})
}

// settle returns once a change holds for every attempt that starts: at once if
// this node owns the endpoints, else when any owner's older state has expired.
func (s *Service) settle(ctx context.Context, endpoints ...*domain.Endpoint) {
	for _, endpoint := range endpoints {
		if !s.Dispatcher.Owns(endpoint) {
			store.Sleep(ctx, projections.Freshness)
			return
		}
	}
}

// settleEverywhere returns once a change holds for every request that any node accepts.
func (s *Service) settleEverywhere(ctx context.Context) {
	if nodes, _, err := s.Ledger.Store.CountNodes(ctx); err != nil || nodes > 1 {
		store.Sleep(ctx, projections.Freshness)
	}
}
