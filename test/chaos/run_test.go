package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hooklog/hooklog/test/harness"
)

var orgs = []string{"org_a", "org_b", "org_c", "org_d"}

// endpointsPerOrg includes two that want only one type each.
const endpointsPerOrg = 11

// run is a cluster with publishers, receivers and stream readers around it.
type run struct {
	t                testing.TB
	cluster          *harness.Cluster
	primary, standby *harness.Postgres
	databaseURL      string // names both servers
	nodes            []*node
	client           *http.Client

	subscriptions []subscription
	endpointIndex map[string]int // by id
	publishers    publishers
	receivers     receivers
	readers       map[string]*streamReader // by org
	stopReaders   func()
}

// node is a process with its own links to both servers.
type node struct {
	*harness.Node
	links  []*harness.Link
	url    atomic.Pointer[string]
	failed atomic.Int64 // when a request last got no answer, in Unix milliseconds
	thawAt time.Time
}

func (n *node) restart() {
	n.Restart()
	n.url.Store(new(n.URL()))
}

func startRun(t testing.TB, nodes int) *run {
	r := &run{
		t: t, primary: harness.StartPostgres(t), endpointIndex: map[string]int{}, readers: map[string]*streamReader{},
		client:    &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: publisherCount}},
		receivers: receivers{receipts: map[pair]receipt{}},
	}
	r.publishers = publishers{run: r, publishes: map[token]publish{}}
	r.standby = r.primary.StartStandby(harness.NewLink(t, r.primary.Address))
	r.primary.AwaitSynchronousStandby()
	server := httptest.NewServer(&r.receivers)
	t.Cleanup(server.Close)

	_, r.databaseURL = r.linkToBoth()
	r.cluster = harness.NewOn(t, r.databaseURL, harness.Env{"HOOKLOG_RETRY_MAX_INTERVAL": "1s"})
	r.cluster.SkipRebuildCheck() // it is part of the evidence
	for range nodes {
		links, url := r.linkToBoth()
		n := &node{Node: r.cluster.StartNode(harness.Env{"HOOKLOG_DATABASE_URL": url}), links: links}
		n.url.Store(new(n.URL()))
		r.nodes = append(r.nodes, n)
	}
	r.startReaders()
	r.subscribe(server.URL)
	return r
}

func (r *run) linkToBoth() (links []*harness.Link, url string) {
	links = []*harness.Link{harness.NewLink(r.t, r.primary.Address), harness.NewLink(r.t, r.standby.Address)}
	return links, harness.OwnerURL(links[0].Address(), links[1].Address())
}

func (r *run) api(org string) *harness.Client { return r.cluster.API().In(org, "test") }

// startReaders gives each org a first event, for its reader to start after.
func (r *run) startReaders() {
	ctx, cancel := context.WithCancel(r.t.Context())
	var reading sync.WaitGroup
	for _, org := range orgs {
		reader := &streamReader{seen: []sighting{sight([]byte(r.api(org).Publish("run.started", `{}`).JSON))}}
		r.readers[org] = reader
		reading.Go(func() { reader.follow(ctx, r, org) })
	}
	r.stopReaders = func() {
		cancel()
		reading.Wait()
	}
}

func (r *run) subscribe(receiversURL string) {
	for _, org := range orgs {
		for i := range endpointsPerOrg {
			s, fields := subscription{org: org}, harness.Object{}
			if i < len(eventTypes) {
				s.eventType, fields["enabled_events"] = eventTypes[i], eventTypes[i:i+1]
			}
			endpoint := r.api(org).CreateEndpoint(fmt.Sprintf("%s/%d", receiversURL, len(r.subscriptions)), fields)
			r.endpointIndex[endpoint.ID] = len(r.subscriptions)
			r.subscriptions = append(r.subscriptions, s)
		}
	}
}

// pickNode is a load balancer that avoids for a while a node which did not answer.
func (r *run) pickNode() (picked *node) {
	for _, i := range rand.Perm(len(r.nodes)) {
		if picked = r.nodes[i]; time.Since(time.UnixMilli(picked.failed.Load())) > publisherPatience {
			break
		}
	}
	return picked
}

func (r *run) call(ctx context.Context, method, path, org, body, header, value string) (*http.Response, error) {
	node := r.pickNode()
	request, err := http.NewRequestWithContext(ctx, method, *node.url.Load()+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+harness.RootKey)
	request.Header.Set("Hooklog-Org", org)
	request.Header.Set("Hooklog-Mode", "test")
	if value != "" {
		request.Header.Set(header, value)
	}
	response, err := r.client.Do(request)
	if err != nil {
		node.failed.Store(time.Now().UnixMilli())
	}
	return response, err
}

// publishDuring publishes at least so many deliveries, spread over a time, and goes on until faults has returned.
func (r *run) publishDuring(deliveries int, over time.Duration, faults func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var publishing sync.WaitGroup
	defer publishing.Wait()
	defer cancel()

	var calm atomic.Bool
	publishing.Go(func() {
		r.publishers.publishUntil(ctx, float64(deliveries)/over.Seconds(), func(owed int) bool { return owed >= deliveries && calm.Load() })
	})
	faults()
	calm.Store(true)
	r.awaitProgress(func() int { return max(0, deliveries-r.publishers.deliveriesOwed()) })
	if r.publishers.deliveriesOwed() < deliveries {
		r.t.Fatal("publishing did not recover")
	}
	publishing.Wait()
}

// awaitProgress waits until nothing remains, or until the count has stood still for too long. The checker then tells what is missing.
func (r *run) awaitProgress(remaining func() int) {
	for last, changed := -1, time.Now(); time.Since(changed) < harness.Patience; time.Sleep(250 * time.Millisecond) {
		if now := remaining(); now == 0 {
			return
		} else if now != last {
			last, changed = now, time.Now()
		}
	}
}

// gather lets the service finish, and collects the evidence.
func (r *run) gather() evidence {
	db := r.cluster.SQLAt(r.databaseURL + "&target_session_attrs=read-write")
	r.awaitProgress(func() int {
		return harness.Value[int](db, `SELECT (SELECT count(*) FROM hooklog.intake) + (SELECT count(*) FROM hooklog.schedule)`)
	})
	// A fresh node has no connection left that a fault has broken.
	witness := r.cluster.StartNode(harness.Env{"HOOKLOG_ROLES": "api"}).API()
	rebuild := r.cluster.Run("rebuild", "--check")

	e := evidence{
		subscriptions: r.subscriptions, publishes: r.publishers.publishes,
		streams: map[string][]sighting{}, listings: map[string][]sighting{}, deadLetters: map[pair]bool{},
	}
	for _, org := range orgs {
		api := witness.In(org, "test")
		for _, body := range harness.List[json.RawMessage](api, "/v1/events?order=asc") {
			e.listings[org] = append(e.listings[org], sight(body))
		}
		for _, dead := range api.Deliveries("status=failed") {
			e.deadLetters[pair{dead.Event, r.endpointIndex[dead.Endpoint]}] = true
		}
		last := e.listings[org][len(e.listings[org])-1]
		r.awaitProgress(func() int { return max(0, last.sequence-r.readers[org].last().sequence) })
	}
	r.stopReaders()
	for org, reader := range r.readers {
		e.streams[org] = reader.seen
	}
	<-rebuild.Exited()
	e.projectionsDiffer = rebuild.ExitCode() != 0

	for _, node := range r.nodes { // so that no repeat is still on its way
		node.Stop()
	}
	r.receivers.mu.Lock()
	defer r.receivers.mu.Unlock()
	e.receipts = r.receivers.receipts
	return e
}
