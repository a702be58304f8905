package chaos

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Triggers make the real service drop some of what it writes.
func TestTheCheckerCatchesAServiceThatLosesThings(t *testing.T) {
	r := startRun(t, 1)
	r.cluster.SQL().Exec(`
		CREATE FUNCTION hooklog.lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER lose BEFORE INSERT ON hooklog.events FOR EACH ROW WHEN (new.sequence % 20 = 7) EXECUTE FUNCTION hooklog.lose();
		CREATE TRIGGER lose BEFORE INSERT ON hooklog.schedule FOR EACH ROW WHEN (random() < 0.5) EXECUTE FUNCTION hooklog.lose()`)
	r.publishDuring(3000, time.Second, func() {})

	assert.Subset(t, slices.Collect(maps.Keys(check(r.gather()).broken)), []rule{lost, gap, undelivered, badRebuild})
}

func TestTheCheckerCatchesEachBrokenRule(t *testing.T) {
	first, second := sighting{"evt_1", 1, 1, 11}, sighting{"evt_2", 2, 2, 22}
	toFirst, toSecond := pair{"evt_1", 0}, pair{"evt_2", 0}
	sound := func() evidence {
		return evidence{
			subscriptions: []subscription{{org: "a"}, {org: "b"}},
			publishes: map[token]publish{
				1: {org: "a", fate: accepted, id: "evt_1"}, 2: {org: "a"}, 3: {org: "a", fate: rolledBack}, 4: {org: "a"},
			},
			receipts:    map[pair]receipt{toFirst: {sighting: first, acknowledged: 2}, toSecond: {sighting: second, refused: 1}},
			streams:     map[string][]sighting{"a": {first, second}},
			listings:    map[string][]sighting{"a": {first, second}},
			deadLetters: map[pair]bool{toSecond: true},
		}
	}
	log := func(e *evidence, event sighting) {
		e.listings["a"], e.streams["a"] = append(e.listings["a"], event), append(e.streams["a"], event)
	}
	v := check(sound())
	assert.Empty(t, v.broken)
	assert.Equal(t, 1, v.repeats)

	for _, c := range []struct {
		rule rule
		harm func(*evidence)
	}{
		{lost, func(e *evidence) { e.publishes[4] = publish{org: "a", fate: accepted, id: "evt_4"} }},
		{loggedTwice, func(e *evidence) { log(e, sighting{"evt_3", 2, 3, 33}) }},
		{phantom, func(e *evidence) { log(e, sighting{"evt_3", 3, 3, 33}) }},
		{phantom, func(e *evidence) { e.receipts[pair{"evt_3", 0}] = receipt{sighting: sighting{"evt_3", 3, 3, 33}} }},
		{undelivered, func(e *evidence) { e.receipts[toFirst] = receipt{sighting: first, failed: 1} }},
		{undelivered, func(e *evidence) { clear(e.deadLetters) }},
		{givenUp, func(e *evidence) { delete(e.receipts, toSecond) }},
		{misdirected, func(e *evidence) { e.receipts[pair{"evt_1", 1}] = e.receipts[toFirst] }},
		{unlogged, func(e *evidence) {
			e.receipts[toFirst] = receipt{sighting: sighting{"evt_1", 1, 1, 99}, acknowledged: 1}
		}},
		{gap, func(e *evidence) { log(e, sighting{id: "evt_own", sequence: 4}) }},
		{badStream, func(e *evidence) { e.streams["a"] = []sighting{second} }},
		{badStream, func(e *evidence) { e.streams["a"] = []sighting{first, first, second} }},
		{badRebuild, func(e *evidence) { e.projectionsDiffer = true }},
	} {
		e := sound()
		c.harm(&e)
		assert.Contains(t, check(e).broken, c.rule)
	}
}
