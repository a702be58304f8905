package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/hooklog/hooklog/domain"
)

// Caller is who is asking, and about what.
type Caller struct {
	domain.Scope              // what the request concerns; an empty field spans all
	Reach        domain.Scope // what the key could ask about
	Role         domain.Role
	KeyID        string // empty for the root key
	Actor        string // as the audit trail names it
	RequestID    string
	Traceparent  string // of the request, unchecked

	rootKey [sha256.Size]byte // which one, hashed: a login ends when it is rotated out
}

// RootCaller is the operator, spanning every org and mode.
func RootCaller() Caller { return Caller{Role: domain.Root, Actor: string(domain.Root)} }

// Authenticate finds whose token this is.
func (s *Service) Authenticate(ctx context.Context, token string) (Caller, error) {
	if hash := domain.HashToken(token); slices.Contains(s.RootKeys, hash) { // comparing hashes tells a timer nothing of the key
		root := RootCaller()
		root.rootKey = hash
		return root, nil
	}
	if err := s.Ledger.Confirm(ctx); err != nil {
		return Caller{}, err
	}
	key := s.directory().Key(token)
	if key == nil && strings.HasPrefix(token, "sk_") { // another node may just have issued it
		if err := s.Ledger.Sync(ctx); err != nil {
			return Caller{}, err
		}
		key = s.directory().Key(token)
	}
	if key == nil || key.Deleted {
		return Caller{}, errInvalidKey()
	}
	return Caller{Scope: key.Scope, Reach: key.Scope, Role: key.Role, KeyID: key.ID, Actor: key.ID}, nil
}

func errInvalidKey() error {
	return domain.Refuse(domain.Unauthenticated, "invalid_key", "", "this key is not known, or has been revoked")
}

// Narrow points the caller at an org and a mode, either of which may be empty.
// The params name where they came from, for errors.
func (c Caller) Narrow(orgParam, org, modeParam, mode string) (Caller, error) {
	if org != "" {
		if err := domain.CheckOrg(orgParam, org); err != nil {
			return c, err
		}
		if c.Reach.Org != "" && c.Reach.Org != org {
			return c, domain.Refuse(domain.Forbidden, "wrong_org", orgParam, "this key is bound to the org %s", c.Reach.Org)
		}
	}
	if mode = strings.ToLower(mode); mode != "" {
		if err := domain.CheckMode(modeParam, mode); err != nil {
			return c, err
		}
		if c.Reach.Mode != "" && c.Reach.Mode != mode {
			return c, domain.Refuse(domain.Forbidden, "wrong_mode", modeParam, "this key is for %s mode only", c.Reach.Mode)
		}
	}
	c.Org, c.Mode = cmp.Or(org, c.Org), cmp.Or(mode, c.Mode)
	return c, nil
}

// Require refuses a caller whose role lacks the permission.
func (c Caller) Require(permission domain.Permission) error {
	if !c.Role.May(permission) {
		return domain.Refuse(domain.Forbidden, "forbidden", "", "the role %s may not do this: it takes %s", c.Role, permission.Holders())
	}
	return nil
}

// RequireWrite also refuses a caller who has not said which org and mode to write to.
func (c Caller) RequireWrite(permission domain.Permission) error {
	switch err := c.Require(permission); {
	case err != nil:
		return err
	case c.Org == "" && c.Mode == "":
		return domain.Refuse(domain.Malformed, "org_required", "Hooklog-Org",
			"this key spans orgs and modes: name them in the headers Hooklog-Org and Hooklog-Mode")
	case c.Org == "":
		return domain.Refuse(domain.Malformed, "org_required", "Hooklog-Org", "this key spans orgs: name one in the header Hooklog-Org")
	case c.Mode == "":
		return domain.Refuse(domain.Malformed, "mode_required", "Hooklog-Mode",
			"this key spans modes: name test or live in the header Hooklog-Mode")
	default:
		return nil
	}
}

func (c Caller) sees(object domain.Object) bool {
	if object.Kind() == domain.KindOrg { // it spans both modes
		return c.Org == "" || c.Org == object.Base().ID
	}
	return c.Covers(object.Base().Scope)
}

func (c Caller) did(action string, details map[string]any) domain.Audit {
	if key := cmp.Or(c.KeyID, string(domain.Root)); c.Actor != key { // a portal link may name anyone, so say who made it
		details = maps.Collect(maps.All(details))
		details["via"] = key
	}
	return domain.Audit{Actor: c.Actor, Action: action, Details: details}
}
