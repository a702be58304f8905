package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// EventTypeParams describe a version of an event type.
type EventTypeParams struct {
	Description string `json:"description,omitempty" example:"An invoice was paid in full."`
	Version     string `json:"version,omitempty" example:"1" doc:"Becomes the current version. A new one is added to the changelog; a known one is rewritten. Defaults to the current one, else 1."`
	Schema      Object `json:"schema,omitempty" doc:"A JSON Schema that the data of published events must meet."`
	Example     Object `json:"example,omitempty" doc:"Data for test events. It must meet the schema."`
	ChangeNote  string `json:"change_note,omitempty"`
}

// EventType is an entry of the catalog.
type EventType struct {
	ID          string      `json:"id" example:"invoice.paid"`
	Object      domain.Kind `json:"object" enum:"event_type"`
	Name        string      `json:"name" example:"invoice.paid"`
	Description string      `json:"description"`
	Builtin     bool        `json:"builtin" doc:"One of Hooklog's own."`
	EventTypeVersion
	Versions []EventTypeVersion `json:"versions" nullable:"false" doc:"The changelog, the current version first."`
}

// EventTypeVersion is one line of a changelog.
type EventTypeVersion struct {
	Version    string  `json:"version" example:"1"`
	Schema     Object  `json:"schema,omitempty"`
	Example    Object  `json:"example"`
	ChangeNote string  `json:"change_note"`
	CreatedAt  *string `json:"created_at" format:"date-time"`
}

func eventTypeView(entry *domain.EventType) EventType {
	versions := store.Column(entry.Versions, func(v domain.EventTypeVersion) EventTypeVersion {
		view := EventTypeVersion{Version: v.Version, Example: Object(v.Example), ChangeNote: v.ChangeNote, CreatedAt: domain.TimeOrNull(v.Created)}
		if v.Schema != "" {
			view.Schema = Object(v.Schema)
		}
		return view
	})
	return EventType{
		ID: entry.ID, Object: domain.KindEventType, Name: entry.ID, Description: entry.Description,
		Builtin: domain.Builtin(entry.ID) != nil, EventTypeVersion: versions[0], Versions: versions,
	}
}

func (s *Service) catalogEntry(name string) *domain.EventType {
	return cmp.Or(domain.Builtin(name), s.directory().EventType(name))
}

// GetEventType fetches one entry of the catalog.
func (s *Service) GetEventType(ctx context.Context, c Caller, name string) (EventType, error) {
	if err := s.beginRead(ctx, c, domain.MayRead); err != nil {
		return EventType{}, err
	}
	entry := s.catalogEntry(name)
	if entry == nil {
		return EventType{}, domain.NotFound("event type", name)
	}
	return eventTypeView(entry), nil
}

// ListEventTypes returns a page of the catalog. Hooklog's own types count as the oldest.
func (s *Service) ListEventTypes(ctx context.Context, c Caller, params PageParams) (list List[EventType], err error) {
	if err := s.beginRead(ctx, c, domain.MayRead); err != nil {
		return list, err
	}
	// A deleted entry still serves as a cursor.
	entries := projections.Select(s.directory(), func(t *domain.EventType) bool { return !t.Deleted || t.ID == params.StartingAfter })
	entries = append(entries, domain.BuiltinTypes...)
	slices.SortFunc(entries, func(a, b *domain.EventType) int {
		return cmp.Or(cmp.Compare(b.Number, a.Number), cmp.Compare(a.ID, b.ID))
	})
	page := params.page()
	if page.Ascending {
		slices.Reverse(entries)
	}
	if params.StartingAfter != "" {
		last := slices.IndexFunc(entries, func(t *domain.EventType) bool { return t.ID == params.StartingAfter })
		if last < 0 {
			return list, domain.Within("starting_after", domain.NotFound("event type", params.StartingAfter))
		}
		entries = entries[last+1:]
	}
	return newList(entries[:min(len(entries), page.Limit)], len(entries) > page.Limit, eventTypeView), nil
}

func checkCatalogWrite(c Caller, name string) error {
	if err := cmp.Or(c.Require(domain.MayOperate), domain.CheckEventType("name", name)); err != nil {
		return err
	}
	if domain.Builtin(name) != nil {
		return domain.InvalidParam("name", "%s is one of Hooklog's own types, and cannot be changed", name)
	}
	return nil
}

// PutEventType adds an entry to the catalog, or a version to an entry.
func (s *Service) PutEventType(ctx context.Context, c Caller, name string, params EventTypeParams) (EventType, error) {
	if err := checkCatalogWrite(c, name); err != nil {
		return EventType{}, err
	}
	version, err := params.check()
	if err != nil {
		return EventType{}, err
	}
	var entry *domain.EventType
	err = s.transact(ctx, c, func(tx *projections.Tx) error {
		entry = &domain.EventType{Meta: domain.Meta{ID: name}, Description: params.Description}
		action, current := "created", version
		current.Version, current.Created = cmp.Or(version.Version, "1"), tx.Now
		if before := tx.Directory.EventType(name); before != nil {
			action, entry.Meta, current.Version = "updated", before.Meta, cmp.Or(version.Version, before.Current().Version)
			for _, earlier := range before.Versions {
				if earlier.Version == current.Version {
					current.Created, current.ChangeNote = earlier.Created, cmp.Or(current.ChangeNote, earlier.ChangeNote)
				} else {
					entry.Versions = append(entry.Versions, earlier)
				}
			}
		}
		entry.Versions = slices.Insert(entry.Versions, 0, current)
		tx.Put(entry, c.did(action, map[string]any{"version": current.Version}))
		return nil
	})
	if err != nil {
		return EventType{}, err
	}
	s.settleEverywhere(ctx)
	return eventTypeView(entry), nil
}

func (p EventTypeParams) check() (version domain.EventTypeVersion, err error) {
	version = domain.EventTypeVersion{Version: strings.TrimSpace(p.Version), Example: "{}", ChangeNote: p.ChangeNote}
	err = cmp.Or(
		domain.CheckText("description", p.Description, domain.MaxDescriptionBytes),
		domain.CheckText("version", p.Version, domain.MaxNameBytes),
		domain.CheckText("change_note", p.ChangeNote, domain.MaxDescriptionBytes),
	)
	if err != nil {
		return version, err
	}
	if p.Example != nil {
		example, err := domain.CompactObject("example", []byte(p.Example))
		if err != nil {
			return version, err
		}
		version.Example = string(example)
	}
	if p.Schema == nil {
		return version, nil
	}
	text, err := domain.CompactObject("schema", []byte(p.Schema))
	if err != nil {
		return version, err
	}
	version.Schema = string(text)
	schema, err := domain.CompileSchema(version.Schema)
	if err == nil && p.Example != nil {
		err = domain.CheckSchema(schema, "example", []byte(version.Example))
	}
	return version, err
}

// DeleteEventType removes an entry from the catalog. Events of the type can still be published.
func (s *Service) DeleteEventType(ctx context.Context, c Caller, name string) (Deleted, error) {
	if err := checkCatalogWrite(c, name); err != nil {
		return Deleted{}, err
	}
	err := s.transact(ctx, c, func(tx *projections.Tx) error {
		before := tx.Directory.EventType(name)
		if before == nil {
			return domain.NotFound("event type", name)
		}
		entry := &domain.EventType{Meta: before.Meta}
		entry.Deleted = true
		tx.Put(entry, c.did("deleted", nil))
		return nil
	})
	if err == nil {
		s.settleEverywhere(ctx)
	}
	return deleted(domain.KindEventType, name), err
}
