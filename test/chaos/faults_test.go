package chaos

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hooklog/hooklog/test/harness"
)

// fault harms one node, or the database. It leaves everything running or about to be.
type fault struct {
	name   string
	inject func(r *run, victim *node, luck float64)
}

var (
	kill = fault{"kill -9 of a node", func(_ *run, victim *node, _ float64) {
		victim.Kill()
		victim.restart()
	}}
	// A freeze may or may not outlast the node's leases, and goes on through the next faults.
	freeze = fault{"freeze of a node", func(_ *run, victim *node, luck float64) {
		victim.Freeze()
		victim.thawAt = time.Now().Add(time.Second + time.Duration(luck*float64(11*time.Second)))
	}}
	cut = fault{"cut connections", func(_ *run, victim *node, _ float64) {
		for _, link := range victim.links {
			link.Cut()
		}
	}}
	silence = fault{"silently dropped connections", func(_ *run, victim *node, _ float64) {
		for _, link := range victim.links {
			link.Silence()
		}
	}}
	crash = fault{"crash of Postgres", func(r *run, _ *node, _ float64) {
		r.primary.Crash()
		r.primary.Start()
		r.primary.AwaitSynchronousStandby()
	}}
	// Commits wait until the old primary is back as the new one's synchronous standby.
	failover = fault{"promotion of the standby", func(r *run, _ *node, _ float64) {
		r.primary.Crash()
		r.standby.Promote()
		r.primary, r.standby = r.standby, r.primary
		r.standby.Follow(r.primary, harness.NewLink(r.t, r.primary.Address))
		r.primary.AwaitSynchronousStandby()
	}}
)

// deck is the mix of faults. It starts with one of each, so that a short run has every kind.
var deck = slices.Concat(
	[]fault{kill, freeze, cut, silence, crash, failover},
	slices.Repeat([]fault{kill}, 5), slices.Repeat([]fault{freeze, cut, silence}, 4), slices.Repeat([]fault{crash}, 2))

// injectFaults deals the seed's schedule, one fault a period, and counts each kind.
func (r *run) injectFaults(seed uint64, count int, period time.Duration) map[string]int {
	random := rand.New(rand.NewPCG(seed, 0))
	schedule := slices.Repeat(deck, count/len(deck)+1)[:count]
	random.Shuffle(count, func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })

	began, injected := time.Now(), map[string]int{}
	for i, fault := range schedule {
		index, luck, offset := random.IntN(len(r.nodes)), random.Float64(), random.Float64()
		r.waitThawing(began.Add(time.Duration((float64(i) + 0.5 + offset/2) * float64(period))))
		r.t.Logf("%s  %7d deliveries owed  %s", time.Now().Format(time.TimeOnly), r.publishers.deliveriesOwed(), fault.name)
		fault.inject(r, r.nodes[index], luck)
		injected[fault.name]++
	}
	for _, node := range r.nodes {
		r.waitThawing(node.thawAt)
	}
	return injected
}

// waitThawing waits until a time, and for long enough that nodes can make progress
// even when the schedule runs late. It thaws the nodes whose time comes meanwhile.
func (r *run) waitThawing(until time.Time) {
	least := time.Now().Add(time.Second)
	for {
		now := time.Now()
		for _, node := range r.nodes {
			if !node.thawAt.IsZero() && now.After(node.thawAt) {
				node.Thaw()
				node.thawAt = time.Time{}
			}
		}
		if now.After(until) && now.After(least) {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}
