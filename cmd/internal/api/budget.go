package api

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hooklog/hooklog/domain"
)

// The bytes of bodies that a node works on at once, and how many of
// them the keys of one org may hold. Publishing has its own budget, so that
// customers' requests cannot crowd out the operator's events.
const (
	publishingShare  = domain.MaxBatchBytes + requestOverhead
	publishingBudget = 3 * publishingShare
	managingShare    = 4 << 20
	managingBudget   = 16 * managingShare
	answeringShare   = 65 << 20 // two of the largest pages of events
	answeringBudget  = 4 * answeringShare

	requestOverhead = 16 << 10 // what even an empty request costs
	admissionWait   = time.Second
)

// budget keeps memory flat under overload, by refusing what it has no room for.
type budget struct {
	total      *semaphore.Weighted
	shareBytes int64
	shares     sync.Map // *semaphore.Weighted by org; only orgs with a key of their own get here
}

func newBudget(total, share int64) *budget {
	return &budget{total: semaphore.NewWeighted(total), shareBytes: share}
}

// hold is room in a budget. The zero value holds none.
type hold struct {
	total, share *semaphore.Weighted
	bytes        int64
}

// reserve waits briefly for room. The operator's keys, which are bound to no org, have no share to keep to.
func (b *budget) reserve(ctx context.Context, org string, bodyBytes int64) (hold, error) {
	h := hold{total: b.total, bytes: bodyBytes + requestOverhead}
	// The share comes first, so that an org's excess does not even queue ahead of others.
	if org != "" {
		if h.share = b.shareOf(org); !acquire(ctx, h.share, h.bytes) {
			return hold{}, domain.Refuse(domain.Overloaded, "overloaded", "", "this org has too many requests under way: try again")
		}
	}
	if !acquire(ctx, b.total, h.bytes) {
		h.total = nil
		h.release()
		return hold{}, domain.Refuse(domain.Overloaded, "overloaded", "", "this node has more requests than it can take: try again")
	}
	return h, nil
}

func (b *budget) shareOf(org string) *semaphore.Weighted {
	share, known := b.shares.Load(org)
	if !known {
		share, _ = b.shares.LoadOrStore(org, semaphore.NewWeighted(b.shareBytes))
	}
	return share.(*semaphore.Weighted)
}

func acquire(ctx context.Context, room *semaphore.Weighted, bytes int64) bool {
	if room.TryAcquire(bytes) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, admissionWait)
	defer cancel()
	return room.Acquire(ctx, bytes) == nil
}

// shrink gives back what a body of unknown length turned out not to need.
func (h *hold) shrink(bodyBytes int64) { h.giveBack(h.bytes - bodyBytes - requestOverhead) }

// release may be called more than once.
func (h *hold) release() { h.giveBack(h.bytes) }

func (h *hold) giveBack(bytes int64) {
	for _, room := range [...]*semaphore.Weighted{h.total, h.share} {
		if room != nil && bytes > 0 {
			room.Release(bytes)
		}
	}
	h.bytes -= bytes
}
