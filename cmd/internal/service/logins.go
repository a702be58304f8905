package service

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// Where the operator's pages and the customers' are served.
const (
	DashboardPath = "/dashboard"
	PortalPath    = "/portal"
)

const (
	linkLife          = 5 * time.Minute
	portalLoginLife   = time.Hour
	operatorLoginLife = 12 * time.Hour
)

// PortalLinkParams say who a portal link is for.
type PortalLinkParams struct {
	Role  domain.Role `json:"role" enum:"admin,member" example:"admin" doc:"No stronger than the caller's own."`
	Actor string      `json:"actor,omitempty" maxLength:"255" example:"user_42" doc:"Names the visitor in the audit trail. The default is the caller."`
}

// PortalLink lets one browser in, once.
type PortalLink struct {
	Object    string `json:"object" enum:"portal_link"`
	URL       string `json:"url" doc:"Works once. The login lasts an hour, or until the caller's key is revoked."`
	ExpiresAt string `json:"expires_at" format:"date-time" doc:"Five minutes on."`
}

// Login is a signed-in browser.
type Login struct {
	Caller
	Token   string
	Expires time.Time
}

// CreatePortalLink makes a one-time link to the portal of the caller's org and mode.
func (s *Service) CreatePortalLink(ctx context.Context, c Caller, params PortalLinkParams) (PortalLink, error) {
	actor := strings.TrimSpace(params.Actor)
	switch err := cmp.Or(c.RequireWrite(domain.MayRead), validate(params), domain.CheckText("actor", actor, domain.MaxNameBytes)); {
	case err != nil:
		return PortalLink{}, err
	case !c.Role.Includes(params.Role):
		return PortalLink{}, domain.Refuse(domain.Forbidden, "forbidden", "role", "the role %s may not make a link for the stronger role %s", c.Role, params.Role)
	case actor == string(domain.Root) || actor == domain.SystemActor || strings.HasPrefix(actor, domain.KeyPrefix+"_"):
		return PortalLink{}, domain.InvalidParam("actor", "may not be root, system or a key's id, which the audit trail uses for others")
	}
	c.Role, c.Actor = params.Role, cmp.Or(actor, c.Actor)
	return s.link(ctx, c, PortalPath)
}

// CreateOperatorLink makes a one-time link that signs in to the dashboard as a root key does.
func (s *Service) CreateOperatorLink(ctx context.Context, rootKey string) (PortalLink, error) {
	c, err := s.operator(ctx, rootKey)
	if err != nil {
		return PortalLink{}, err
	}
	return s.link(ctx, c, DashboardPath)
}

func (s *Service) link(ctx context.Context, c Caller, path string) (PortalLink, error) {
	login, err := s.saveLogin(ctx, c, true, linkLife)
	return PortalLink{"portal_link", s.Sender.PublicURL + path + "/enter?token=" + login.Token, domain.FormatTime(login.Expires)}, err
}

// SignIn trades a root key for a login.
func (s *Service) SignIn(ctx context.Context, rootKey string) (Login, error) {
	c, err := s.operator(ctx, rootKey)
	if err != nil {
		return Login{}, err
	}
	return s.saveLogin(ctx, c, false, operatorLoginLife)
}

func (s *Service) operator(ctx context.Context, rootKey string) (Caller, error) {
	c, err := s.Authenticate(ctx, strings.TrimSpace(rootKey))
	if refusal := Refusal(err); refusal != nil && refusal.Fault == domain.Unauthenticated || err == nil && c.Role != domain.Root {
		err = domain.Refuse(domain.Unauthenticated, "invalid_key", "key", "that is not the root key (HOOKLOG_ROOT_KEY)")
	}
	return c, err
}

// UseLink trades a one-time link's token for a login.
func (s *Service) UseLink(ctx context.Context, token string) (Login, error) {
	link, err := s.standing(ctx, token, s.Ledger.Store.TakeLink, "this link has expired or has already been used")
	switch {
	case err != nil:
		return Login{}, err
	case link.Role == domain.Root:
		return s.saveLogin(ctx, link.Caller, false, operatorLoginLife)
	default:
		return s.saveLogin(ctx, link.Caller, false, portalLoginLife)
	}
}

// Resume finds the login that a browser's token belongs to.
func (s *Service) Resume(ctx context.Context, token string) (Login, error) {
	return s.standing(ctx, token, s.Ledger.Store.FindLogin, "you are not signed in to this page, or your login has ended")
}

// SignOut ends a login on every node.
func (s *Service) SignOut(ctx context.Context, login Login) error {
	return s.Ledger.Store.DeleteLogin(ctx, login.Token)
}

func (s *Service) saveLogin(ctx context.Context, c Caller, link bool, life time.Duration) (Login, error) {
	token := rand.Text()
	row := store.Login{Scope: c.Scope, Role: c.Role, Actor: c.Actor, KeyID: c.KeyID, Link: link, Expires: s.Ledger.Store.Now().Add(life)}
	if c.KeyID == "" {
		row.RootProof = rootProof(c.rootKey, token)
	}
	return Login{c, token, row.Expires.Time()}, s.Ledger.Store.SaveLogin(ctx, token, row)
}

// standing reads a login or a link, and refuses it unless the key that it came from still works.
func (s *Service) standing(ctx context.Context, token string, read func(context.Context, string) (*store.Login, error), refusal string) (Login, error) {
	row, err := read(ctx, token)
	if err == nil && row != nil {
		err = s.Ledger.Sync(ctx)
	}
	if err != nil {
		return Login{}, err
	}
	if row != nil {
		c := Caller{Scope: row.Scope, Reach: row.Scope, Role: row.Role, KeyID: row.KeyID, Actor: row.Actor}
		root := slices.IndexFunc(s.RootKeys, func(key [sha256.Size]byte) bool { return hmac.Equal(rootProof(key, token), row.RootProof) })
		if root >= 0 {
			c.rootKey = s.RootKeys[root]
		}
		if key := projections.Find[*domain.Key](s.directory(), row.KeyID); root >= 0 || key != nil && !key.Deleted {
			return Login{c, token, row.Expires.Time()}, nil
		}
	}
	return Login{}, domain.Refuse(domain.Unauthenticated, "signed_out", "", "%s", refusal)
}

// rootProof names a root key to whoever has the token, and gives a reader of the database nothing to guess it against.
func rootProof(rootKey [sha256.Size]byte, token string) []byte {
	mac := hmac.New(sha256.New, rootKey[:])
	mac.Write([]byte(token))
	return mac.Sum(nil)
}
