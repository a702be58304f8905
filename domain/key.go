package domain

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"
)

// Role is what a key may do.
type Role string

// The roles. Root is the operator's own key and is never issued.
const (
	Root      Role = "root"
	Owner     Role = "owner"
	Publisher Role = "publisher"
	Admin     Role = "admin"
	Member    Role = "member"
)

// Permission is a set of things that a role may do.
type Permission uint8

// The permissions.
const (
	MayRead    Permission = 1 << iota // list, fetch and stream
	MayManage                         // change endpoints, replay, send test events
	MayPublish                        // record events
	MayOwn                            // erase, set up orgs, manage keys
	MayOperate                        // write the catalog, delete orgs, read metrics
)

var permissions = map[Role]Permission{
	Member:    MayRead,
	Admin:     MayRead | MayManage,
	Publisher: MayPublish,
	Owner:     MayRead | MayManage | MayPublish | MayOwn,
	Root:      MayRead | MayManage | MayPublish | MayOwn | MayOperate,
}

// May reports whether the role has all of p.
func (r Role) May(p Permission) bool { return permissions[r]&p == p }

// Holders names the roles that have the permission.
func (p Permission) Holders() string {
	var names []string
	for _, role := range []Role{Member, Admin, Publisher, Owner, Root} {
		if role.May(p) {
			names = append(names, string(role))
		}
	}
	return strings.Join(names, " or ")
}

// Includes reports whether the role may do all that the other may.
func (r Role) Includes(other Role) bool { return r.May(permissions[other]) }

// Key is an issued API key. With no org, it reaches every org in its mode.
type Key struct {
	Meta
	Role  Role   `json:"role"`
	Name  string `json:"name,omitempty"`
	Hash  []byte `json:"hash"`
	Last4 string `json:"last4"`
}

// Kind implements Object.
func (*Key) Kind() Kind { return KindKey }

// NewKey issues a key. The token is not kept.
func NewKey(scope Scope, role Role, name string) (key *Key, token string) {
	token = "sk_" + scope.Mode + "_" + strings.ToLower(rand.Text() + rand.Text())[:40]
	hash := HashToken(token)
	return &Key{
		Meta: Meta{ID: NewID(KeyPrefix), Scope: scope},
		Role: role, Name: name, Hash: hash[:], Last4: token[len(token)-4:],
	}, token
}

// HashToken is the stored form of a token. Tokens are long and random, so a
// slow hash would add nothing.
func HashToken(token string) [sha256.Size]byte { return sha256.Sum256([]byte(token)) }
