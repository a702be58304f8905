package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// Counting takes as long as the schedule is large, dead rows included. So after
// each count a node rests for a multiple of the time that it took, which keeps it
// to about 1% of one Postgres process however often it is scraped.
const (
	restFactor   = 100
	shortestRest = time.Second
	longestRest  = 2 * time.Minute // beyond this, alerts would come too late
	countTimeout = 30 * time.Second
	scrapeWait   = time.Second // for a count under way; then the last one serves
)

var (
	backlogSize = prometheus.NewDesc("hooklog_backlog_deliveries", "Deliveries that the cluster owes.", []string{"state"}, nil)
	backlogAge  = prometheus.NewDesc("hooklog_backlog_oldest_seconds", "How long the oldest of them has been owed.", []string{"state"}, nil)
	intakeSize  = prometheus.NewDesc("hooklog_intake_events", "Emitted events that are not in the log.", []string{"state"}, nil)
	intakeAge   = prometheus.NewDesc("hooklog_intake_oldest_seconds", "The age of the oldest that is waiting.", nil, nil)
	endpoints   = prometheus.NewDesc("hooklog_endpoints", "Endpoints of all orgs.", []string{"status"}, nil)
	nodes       = prometheus.NewDesc("hooklog_nodes", "Live nodes.", nil, nil)
	dispatchers = prometheus.NewDesc("hooklog_dispatchers", "Live nodes that send.", nil, nil)
	countedAt   = prometheus.NewDesc("hooklog_counted_timestamp_seconds", "When this node last counted the cluster's gauges.", nil, nil)
)

// cluster collects the gauges that are the same on every node. A node that is never scraped never counts.
type cluster struct {
	ledger *projections.Ledger

	mu      sync.Mutex
	gauges  []prometheus.Metric // none while the database cannot be read
	counted chan struct{}       // closed when the latest count ends
	busy    bool                // counting, or resting
}

func newCluster(ledger *projections.Ledger) *cluster { return &cluster{ledger: ledger} }

// Describe implements prometheus.Collector.
func (c *cluster) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{backlogSize, backlogAge, intakeSize, intakeAge, endpoints, nodes, dispatchers, countedAt} {
		descriptions <- d
	}
}

// Collect implements prometheus.Collector.
func (c *cluster) Collect(gauges chan<- prometheus.Metric) {
	select {
	case <-c.startCount():
	case <-time.After(scrapeWait):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, gauge := range c.gauges {
		gauges <- gauge
	}
}

func (c *cluster) startCount() (counted <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.busy {
		c.busy, c.counted = true, make(chan struct{})
		go c.countAndRest()
	}
	return c.counted
}

func (c *cluster) countAndRest() {
	began := time.Now()
	gauges, err := c.count()
	rest := time.Since(began)
	if err == nil {
		rest *= restFactor
	} else {
		c.ledger.Store.Log.Warn().Err(err).Msg("cannot count the backlog; metrics leave it out")
	}

	c.mu.Lock()
	c.gauges = gauges
	close(c.counted)
	c.mu.Unlock()

	time.Sleep(min(max(rest, shortestRest), longestRest))
	c.mu.Lock()
	c.busy = false
	c.mu.Unlock()
}

func (c *cluster) count() (gauges []prometheus.Metric, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
	defer cancel()
	backlog, err := c.ledger.CountBacklog(ctx)
	if err != nil {
		return nil, err
	}
	intake, err := c.ledger.Store.CountIntake(ctx)
	if err != nil {
		return nil, err
	}
	live, sending, err := c.ledger.Store.CountNodes(ctx)
	if err != nil {
		return nil, err
	}

	add := func(d *prometheus.Desc, value float64, labels ...string) {
		gauges = append(gauges, prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...))
	}
	for state, part := range map[string]projections.BacklogPart{"ready": backlog.Ready, "retrying": backlog.Retrying, "held": backlog.Held} {
		add(backlogSize, float64(part.Deliveries), state)
		add(backlogAge, part.Oldest.Seconds(), state)
	}
	add(intakeSize, float64(intake.Waiting), "waiting")
	add(intakeSize, float64(intake.Rejected), "rejected")
	add(intakeAge, intake.Oldest.Seconds())
	for _, status := range []domain.EndpointStatus{domain.Enabled, domain.Paused, domain.Disabled} {
		matching := projections.Select(c.ledger.Directory, func(e *domain.Endpoint) bool { return !e.Deleted && e.Status == status })
		add(endpoints, float64(len(matching)), string(status))
	}
	add(nodes, float64(live))
	add(dispatchers, float64(sending))
	add(countedAt, float64(time.Now().UnixMilli())/1000)
	return gauges, nil
}
