package service

import (
	"cmp"
	"context"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// KeyParams describe a key to issue.
type KeyParams struct {
	Org  string      `json:"org,omitempty" minLength:"1" example:"acme" doc:"Defaults to Hooklog-Org. With neither, the key reaches every org that the caller's own key does."`
	Mode string      `json:"mode" enum:"test,live" example:"live"`
	Role domain.Role `json:"role" enum:"owner,publisher,admin,member" example:"admin"`
	Name string      `json:"name,omitempty" maxLength:"255"`
}

// Key is an issued key.
type Key struct {
	ID        string      `json:"id" example:"key_01h455vb4pex5vsknk084sn02q"`
	Object    domain.Kind `json:"object" enum:"key"`
	Org       *string     `json:"org" doc:"Null for a key that reaches every org."`
	Mode      string      `json:"mode" enum:"test,live"`
	Livemode  bool        `json:"livemode"`
	Role      domain.Role `json:"role" enum:"owner,publisher,admin,member"`
	Name      string      `json:"name"`
	Last4     string      `json:"last4"`
	CreatedAt string      `json:"created_at" format:"date-time"`
	Key       string      `json:"key,omitempty" doc:"Shown only when the key is issued."`
}

func keyView(key *domain.Key) Key {
	return Key{
		ID: key.ID, Object: domain.KindKey, Org: domain.OrNull(key.Org), Mode: key.Mode, Livemode: key.Livemode(),
		Role: key.Role, Name: key.Name, Last4: key.Last4, CreatedAt: timeOf(key.Number),
	}
}

// CreateKey issues a key no wider than the caller's own.
func (s *Service) CreateKey(ctx context.Context, c Caller, params KeyParams) (view Key, err error) {
	if err := cmp.Or(c.Require(domain.MayOwn), validate(params), domain.CheckText("name", params.Name, domain.MaxNameBytes)); err != nil {
		return view, err
	}
	// An org named only in the header still binds the key, or a customer would be handed every org.
	if c, err = c.Narrow("org", params.Org, "mode", params.Mode); err != nil {
		return view, err
	}
	err = s.transact(ctx, c, func(tx *projections.Tx) error {
		key, token := domain.NewKey(c.Scope, params.Role, params.Name)
		tx.Put(key, c.did("created", map[string]any{"role": key.Role, "name": key.Name}))
		view = keyView(key)
		view.Key = token
		return nil
	})
	return view, err
}

// GetKey fetches a key that is not revoked.
func (s *Service) GetKey(ctx context.Context, c Caller, id string) (Key, error) {
	if err := s.beginRead(ctx, c, domain.MayOwn); err != nil {
		return Key{}, err
	}
	key, err := find[*domain.Key](s, c, id)
	if err != nil {
		return Key{}, err
	}
	return keyView(key), nil
}

// ListKeys returns a page of the keys that are not revoked.
func (s *Service) ListKeys(ctx context.Context, c Caller, params PageParams) (List[Key], error) {
	keys, more, err := listObjects[*domain.Key](ctx, s, c, domain.MayOwn, params)
	return newList(keys, more, keyView), err
}

// RevokeKey stops a key on every node within projections.Freshness.
func (s *Service) RevokeKey(ctx context.Context, c Caller, id string) (Deleted, error) {
	if err := c.Require(domain.MayOwn); err != nil {
		return Deleted{}, err
	}
	c.Scope = c.Reach
	return deleted(domain.KindKey, id), s.transact(ctx, c, func(tx *projections.Tx) error {
		key, err := find[*domain.Key](s, c, id)
		if err == nil {
			revoked := *key
			revoked.Deleted = true
			tx.Put(&revoked, c.did("revoked", nil))
		}
		return err
	})
}
