package projections

import (
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/hooklog/hooklog/domain"
)

type objectKey struct {
	kind domain.Kind
	id   string
}

// Directory is a node's copy of every object, for the paths that cannot afford
// a query: checking keys, routing events and starting attempts. What it returns
// is shared and must not be changed.
type Directory struct {
	mu sync.RWMutex
	directoryIndex
}

type directoryIndex struct {
	byKind    map[domain.Kind]map[string]domain.Object // deleted ones too
	byNumber  map[domain.Position]domain.Object        // endpoints and replays, deleted ones too
	keys      map[[sha256.Size]byte]*domain.Key
	endpoints map[domain.Scope][]*domain.Endpoint // oldest first, deleted ones too
	erased    map[domain.Position]bool
}

func (d *Directory) replace(objects []domain.Object) {
	index := directoryIndex{
		byKind: map[domain.Kind]map[string]domain.Object{}, byNumber: map[domain.Position]domain.Object{},
		keys: map[[sha256.Size]byte]*domain.Key{}, endpoints: map[domain.Scope][]*domain.Endpoint{},
		erased: map[domain.Position]bool{},
	}
	for _, object := range objects {
		index.put(object, false)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.directoryIndex = index
}

func (d *Directory) update(objects []domain.Object) {
	if len(objects) == 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, object := range objects {
		d.put(object, true)
	}
}

// put stores an object. If the index is shared, readers may hold its slices.
func (d *directoryIndex) put(object domain.Object, shared bool) {
	if d.byKind[object.Kind()] == nil {
		d.byKind[object.Kind()] = map[string]domain.Object{}
	}
	d.byKind[object.Kind()][object.Base().ID] = object

	switch object := object.(type) {
	case *domain.Key:
		d.keys[[sha256.Size]byte(object.Hash)] = object
	case *domain.Replay:
		d.byNumber[object.Number] = object
	case *domain.Erasure:
		d.erased[object.Event] = true
	case *domain.Endpoint:
		d.byNumber[object.Number] = object
		endpoints := d.endpoints[object.Scope]
		if shared {
			endpoints = slices.Clone(endpoints)
		}
		d.endpoints[object.Scope] = withEndpoint(endpoints, object)
	}
}

// withEndpoint replaces or inserts an endpoint, keeping the order by number.
func withEndpoint(endpoints []*domain.Endpoint, endpoint *domain.Endpoint) []*domain.Endpoint {
	i, found := slices.BinarySearchFunc(endpoints, endpoint.Number, func(e *domain.Endpoint, number domain.Position) int {
		return int(e.Number - number)
	})
	if found {
		endpoints[i] = endpoint
		return endpoints
	}
	return slices.Insert(endpoints, i, endpoint)
}

// Find looks an object up by id. It returns nil for one that never existed, but not for a deleted one.
func Find[T domain.Object](d *Directory, id string) T {
	d.mu.RLock()
	defer d.mu.RUnlock()
	var none T
	object, _ := d.byKind[none.Kind()][id].(T)
	return object
}

// Numbered looks an endpoint or a replay up by its number.
func Numbered[T domain.Object](d *Directory, number domain.Position) T {
	d.mu.RLock()
	defer d.mu.RUnlock()
	object, _ := d.byNumber[number].(T)
	return object
}

// Select lists the objects of a kind that keep accepts, in no order.
func Select[T domain.Object](d *Directory, keep func(T) bool) (objects []T) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	var none T
	for _, object := range d.byKind[none.Kind()] {
		if keep(object.(T)) {
			objects = append(objects, object.(T))
		}
	}
	return objects
}

// Endpoint is Numbered for an endpoint.
func (d *Directory) Endpoint(number domain.Position) *domain.Endpoint {
	return Numbered[*domain.Endpoint](d, number)
}

// Endpoints lists all that one org and mode has ever had, oldest first.
func (d *Directory) Endpoints(scope domain.Scope) []*domain.Endpoint {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.endpoints[scope]
}

// Key finds the key with this token, revoked or not.
func (d *Directory) Key(token string) *domain.Key {
	hash := domain.HashToken(token)
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.keys[hash]
}

// Erased reports whether the payload of an org's event has been erased, or is about to be.
func (d *Directory) Erased(org string, event domain.Position) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	whole := d.byKind[domain.KindErasure][domain.OrgErasureID(org)]
	return d.erased[event] || whole != nil && event < whole.Base().Number
}

// EventType finds an entry of the catalog, or nil.
func (d *Directory) EventType(name string) *domain.EventType {
	if entry := Find[*domain.EventType](d, name); entry != nil && !entry.Deleted {
		return entry
	}
	return nil
}

// CheckSchema holds a draft to its type's schema, if the catalog has one.
func (d *Directory) CheckSchema(draft *domain.Draft) error {
	if entry := d.EventType(draft.Type); entry != nil {
		return entry.Check(draft.Version, draft.Data)
	}
	return nil
}
