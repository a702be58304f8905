package projections

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// cacheBytes bounds the cached bodies. A healthy endpoint is never further behind than this.
const cacheBytes = 32 << 20

// EventCache holds the newest bodies, so that a node seldom reads back what it
// has just appended, and reads an event once for all its endpoints and streams.
// It does not know of erasure: ask the Directory before using a body.
type EventCache struct {
	store *store.Store

	mu      sync.Mutex
	events  map[domain.Position]*domain.Event
	order   []*domain.Event // first in, first out
	bytes   int
	next    *eventLoad // the misses that wait for the load under way
	loading bool
}

// eventLoad is one query, shared by all who missed while the last one ran.
type eventLoad struct {
	wanted map[domain.Position]bool
	done   chan struct{}
	events map[domain.Position]*domain.Event
	err    error
}

func newEventCache(s *store.Store) *EventCache {
	return &EventCache{store: s, events: map[domain.Position]*domain.Event{}}
}

// Get returns an event with its body, or nil if retention has removed it.
func (c *EventCache) Get(ctx context.Context, position domain.Position) (*domain.Event, error) {
	c.mu.Lock()
	if event := c.events[position]; event != nil {
		c.mu.Unlock()
		return event, nil
	}
	load := c.want(position)
	c.mu.Unlock()

	select {
	case <-load.done:
		return load.events[position], load.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Prefetch starts loading events that Get will soon be asked for.
func (c *EventCache) Prefetch(positions []domain.Position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, position := range positions {
		if c.events[position] == nil {
			c.want(position)
		}
	}
}

func (c *EventCache) want(position domain.Position) *eventLoad {
	if c.next == nil {
		c.next = &eventLoad{wanted: map[domain.Position]bool{}, done: make(chan struct{})}
	}
	c.next.wanted[position] = true
	if !c.loading {
		c.loading = true
		go c.load()
	}
	return c.next
}

func (c *EventCache) load() {
	for {
		c.mu.Lock()
		load := c.next
		if c.next, c.loading = nil, load != nil; load == nil {
			c.mu.Unlock()
			return
		}
		// The last load may have brought some of these.
		load.events = map[domain.Position]*domain.Event{}
		var missing []domain.Position
		for position := range load.wanted {
			if load.events[position] = c.events[position]; load.events[position] == nil {
				missing = append(missing, position)
			}
		}
		c.mu.Unlock()

		if len(missing) > 0 {
			ctx, cancel := context.WithTimeout(context.Background(), store.Timeout)
			var read map[domain.Position]*domain.Event
			read, load.err = store.ReadEvents(ctx, c.store.Work, missing)
			cancel()
			maps.Copy(load.events, read)
			c.add(slices.Collect(maps.Values(read)))
		}
		close(load.done)
	}
}

func (c *EventCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events, c.order, c.bytes = map[domain.Position]*domain.Event{}, nil, 0
}

func (c *EventCache) add(events []*domain.Event) {
	if len(events) == 0 {
		return
	}
	cost := func(event *domain.Event) int { return cap(event.Body) + 8*len(event.Endpoints) + 400 }
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, event := range events {
		if c.events[event.Position] == nil {
			c.events[event.Position], c.order, c.bytes = event, append(c.order, event), c.bytes+cost(event)
		}
	}
	for c.bytes > cacheBytes {
		oldest := c.order[0]
		delete(c.events, oldest.Position)
		c.order[0], c.order, c.bytes = nil, c.order[1:], c.bytes-cost(oldest)
	}
}
