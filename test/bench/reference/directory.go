package reference

import "sync"

// directory keeps the endpoints in memory, which spares the references a query for each event.
type directory struct {
	mu    sync.RWMutex
	byID  map[string]*endpoint
	byOrg map[string][]string
}

func newDirectory() *directory {
	return &directory{byID: map[string]*endpoint{}, byOrg: map[string][]string{}}
}

func (d *directory) add(org string, e *endpoint) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.byID[e.id] = e
	d.byOrg[org] = append(d.byOrg[org], e.id)
}

func (d *directory) get(id string) *endpoint {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.byID[id]
}

func (d *directory) idsOf(org string) []string {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.byOrg[org]
}
