package service

import (
	"context"
	"errors"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

const readinessTimeout = 2 * time.Second

// Ready says why this node cannot take events, if it cannot. Anyone may ask, so
// the answer names no host or user.
func (s *Service) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readinessTimeout)
	defer cancel()
	err := s.Ledger.Sync(ctx)
	if err == nil {
		err = s.Ledger.Store.CheckWritable(ctx)
	}
	switch {
	case errors.Is(err, store.ErrReadOnly):
		return domain.Refuse(domain.Unavailable, "database_read_only", "", "%v", err)
	case errors.Is(err, store.ErrDiskFull):
		return domain.Refuse(domain.Unavailable, "database_full", "", "%v", err)
	case errors.Is(err, store.ErrNoStandby):
		return domain.Refuse(domain.Unavailable, "database_unavailable", "", "%v", err)
	case err != nil:
		return domain.Refuse(domain.Unavailable, "database_unavailable", "", "the database is down or out of reach: the node's log has the cause")
	default:
		return nil
	}
}
