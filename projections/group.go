package projections

import (
	"context"
	"slices"
	"sync"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// One group commit takes no more than this, unless one submission is larger.
const (
	maxGroupFacts = 5000
	maxGroupBytes = 16 << 20
)

// submission is one caller's share of a group commit.
type submission struct {
	ctx     context.Context
	facts   int
	bytes   int
	publish *publication // either this
	record  *recording   // or this

	done chan struct{}
	err  error
}

// group gathers concurrent submissions into one append. There is no timer:
// whatever queued during the last commit is the next one.
type group struct {
	mu      sync.Mutex
	waiting []*submission
	running bool
}

// submit returns once the submission is committed or has failed. If ctx ends
// first, it may still be committed.
func (l *Ledger) submit(s *submission) error {
	s.done = make(chan struct{})
	l.group.mu.Lock()
	l.group.waiting = append(l.group.waiting, s)
	if !l.group.running {
		l.group.running = true
		go l.commitGroups()
	}
	l.group.mu.Unlock()

	select {
	case <-s.done:
		return s.err
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

func (l *Ledger) commitGroups() {
	for members := l.group.next(); len(members) > 0; members = l.group.next() {
		l.commit(members)
	}
}

// next takes the next group, or marks the loop as ended.
func (g *group) next() []*submission {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = slices.DeleteFunc(g.waiting, func(s *submission) bool { return s.ctx.Err() != nil })
	n, facts, bytes := 0, 0, 0
	for ; n < len(g.waiting) && facts < maxGroupFacts && bytes < maxGroupBytes; n++ {
		facts, bytes = facts+g.waiting[n].facts, bytes+g.waiting[n].bytes
	}
	members := slices.Clone(g.waiting[:n])
	g.waiting, g.running = slices.Delete(g.waiting, 0, n), n > 0
	return members
}

func (l *Ledger) commit(members []*submission) {
	err := l.transact(context.Background(), func(tx *Tx) error {
		var publications []*publication
		for _, member := range members {
			if member.publish != nil {
				publications = append(publications, member.publish)
			} else if err := tx.record(member.record); err != nil {
				return err
			}
		}
		return tx.publish(publications)
	}, true)
	if err != nil && len(members) > 1 && !store.IsUnavailable(err) {
		// Something in the group is bad. Halving finds it, and lets the rest through.
		l.commit(members[:len(members)/2])
		l.commit(members[len(members)/2:])
		return
	}
	for _, member := range members {
		member.err = err
		close(member.done)
	}
}

func draftBytes(drafts []*domain.Draft) (bytes int) {
	for _, draft := range drafts {
		bytes += len(draft.Data)
	}
	return bytes
}
