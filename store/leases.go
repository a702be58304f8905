package store

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hooklog/hooklog/domain"
)

// Lanes past the endpoints' are duties that one node does for all.
const (
	IntakeLane = domain.Lanes     // any node may take it
	ChoresLane = domain.Lanes + 1 // only a node that dispatches
)

const (
	leaseTTL   = 8 * time.Second
	renewEvery = time.Second
)

// Lease is a node's hold on a lane.
type Lease struct {
	Lane int
	Node int64 // the fencing token

	expires *atomic.Pointer[time.Time] // shared by the node's leases
	stop    context.CancelFunc
	leaving bool
	ended   atomic.Bool
}

// Valid reports whether no other node can have taken the lane.
func (l *Lease) Valid() bool { return time.Now().Before(*l.expires.Load()) }

// Leaser keeps a node's fair share of the lanes.
type Leaser struct {
	Store      *Store
	Dispatches bool
	// Serve works a lane until its ctx ends, and returns once the work is wound
	// up. Only then is the lane released, so a handover repeats nothing.
	Serve func(ctx context.Context, lease *Lease)

	node    int64
	expires *atomic.Pointer[time.Time]
	held    map[int]*Lease
}

// Run holds leases until ctx ends, then winds them up and leaves the cluster.
func (l *Leaser) Run(ctx context.Context) {
	l.held, l.expires = map[int]*Lease{}, new(atomic.Pointer[time.Time])
	wake, background := l.Store.Signals.LeasesChanged, context.WithoutCancel(ctx)
	defer context.AfterFunc(ctx, wake.Raise)()

	for failing := false; ; wake.Wait(background, renewEvery) {
		stopping := ctx.Err() != nil
		err := l.tick(background, stopping)
		l.Store.commitsHang.Store(errors.Is(err, context.DeadlineExceeded))
		if err != nil && !failing {
			l.Store.Log.Warn().Err(err).Msg("could not renew leases")
		}
		if failing = err != nil; IsUnavailable(err) {
			l.Store.Reconnect() // an idle node has no other write to find that its sessions are read-only
		}
		if stopping && len(l.held) == 0 {
			break
		}
	}
	leaveCtx, cancel := context.WithTimeout(background, 2*time.Second)
	defer cancel()
	_ = l.Store.leave(leaveCtx, l.node) // failing that, the leases expire
}

func (l *Leaser) tick(ctx context.Context, stopping bool) error {
	ctx, cancel := context.WithTimeout(ctx, leaseTTL/2)
	defer cancel()

	for lane, lease := range l.held {
		if lease.ended.Load() {
			delete(l.held, lane)
		} else if stopping || !lease.Valid() {
			lease.windUp()
		}
	}
	view, err := l.renew(ctx, l.Dispatches && !stopping)
	if err != nil {
		return err
	}

	for lane, lease := range l.held {
		if !slices.Contains(view.mine, lane) { // the database was restored to before the claim
			lease.windUp()
		}
	}
	// Ended lanes, and any whose claim was committed without our hearing of it.
	done := slices.DeleteFunc(view.mine, func(lane int) bool { return l.held[lane] != nil })
	if err := l.Store.release(ctx, l.node, done); err != nil || stopping {
		return err
	}
	claimed, err := l.Store.claim(ctx, l.node, l.balance(view))
	for _, lane := range claimed {
		l.start(lane)
	}
	return err
}

// renew extends the node's leases, or joins anew if they have expired.
func (l *Leaser) renew(ctx context.Context, dispatches bool) (clusterView, error) {
	asked := time.Now()
	view, err := l.Store.renew(ctx, l.node, dispatches)
	if errors.Is(err, errNodeExpired) {
		l.expires.Store(new(time.Time)) // sooner than we counted on, if the database's clock jumped
		for _, lease := range l.held {
			lease.windUp()
		}
		if l.node, err = l.Store.join(ctx, dispatches); err != nil {
			return view, err
		}
		l.expires = new(atomic.Pointer[time.Time])
		view, err = l.Store.renew(ctx, l.node, dispatches)
	}
	if err == nil {
		// Counted from before the request and cut short, to end before the database says it does.
		l.expires.Store(new(asked.Add(leaseTTL - time.Second)))
	}
	return view, err
}

// balance winds up the lanes beyond this node's share, and lists the free ones that it should claim.
func (l *Leaser) balance(view clusterView) (wanted []int) {
	free := func(lane int) bool { return l.held[lane] == nil && !slices.Contains(view.taken, lane) }
	if free(IntakeLane) {
		wanted = append(wanted, IntakeLane)
	}
	if !l.Dispatches {
		return wanted
	}
	if free(ChoresLane) {
		wanted = append(wanted, ChoresLane)
	}
	room := view.share()
	for lane := range domain.Lanes {
		if lease := l.held[lane]; lease != nil && !lease.leaving {
			if room--; room < 0 {
				lease.windUp()
			}
		}
	}
	for lane := range domain.Lanes {
		if room > 0 && free(lane) {
			wanted, room = append(wanted, lane), room-1
		}
	}
	return wanted
}

func (l *Leaser) start(lane int) {
	ctx, stop := context.WithCancel(context.Background())
	lease := &Lease{Lane: lane, Node: l.node, expires: l.expires, stop: stop}
	l.held[lane] = lease
	go func() {
		l.Serve(ctx, lease)
		lease.ended.Store(true)
		l.Store.Signals.LeasesChanged.Raise()
	}()
}

func (l *Lease) windUp() {
	l.leaving = true
	l.stop()
}
