package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/hooklog/hooklog/cmd/internal/api"
	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// visit is one request. Templates see its exported fields and methods.
type visit struct {
	*dashboard
	w     http.ResponseWriter
	r     *http.Request
	ctx   context.Context
	login service.Login

	Portal  bool
	Section string         // of the navigation
	Caller  service.Caller // with no role until the visitor is admitted
	Form    url.Values     // the query or the posted form, to fill the fields again
	Problem *api.Problem   // what was wrong with it
}

const (
	allOrgs      = "all"
	maxFormBytes = 1 << 20
	pageSize     = 25
)

// admit finds who is signed in, and points them at the org and mode in the address.
func (v *visit) admit(permission domain.Permission) (err error) {
	var token string
	if cookie, err := v.r.Cookie(cookieName); err == nil {
		token = cookie.Value
	}
	if v.login, err = v.Service.Resume(v.ctx, token); err != nil {
		return err
	}
	if v.Portal == (v.login.Role == domain.Root) {
		return domain.Refuse(domain.Unauthenticated, "signed_out", "", "your login is not for these pages")
	}
	org, named := strings.CutPrefix(v.r.PathValue("org"), "@")
	if !named {
		org = ""
	}
	caller, err := v.login.Narrow("org", org, "mode", v.r.PathValue("mode"))
	if err != nil || orgSegment(caller.Org) != v.r.PathValue("org") {
		return domain.NotFound("page", v.r.URL.Path)
	}
	v.Caller, v.Caller.RequestID = caller, v.w.Header().Get("Request-Id")
	if err := caller.Require(permission); err != nil {
		return err
	}
	if caller.Org == "" && (permission == domain.MayManage || v.Section == "settings") {
		return domain.Refuse(domain.Malformed, "org_required", "", "this page belongs to one org: enter it from the list of orgs")
	}
	return v.readForm()
}

func (v *visit) readForm() error {
	if v.r.Method != http.MethodPost {
		return nil
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	if v.r.ParseForm() != nil {
		return domain.Refuse(domain.Malformed, "invalid_form", "", "the form broke off, or is larger than %d bytes", maxFormBytes)
	}
	v.Form = v.r.PostForm
	return nil
}

// id is the object that the address names.
func (v *visit) id() string { return v.r.PathValue("id") }

// field is a value of the form, without the spaces and carriage returns that pasting and browsers add.
func (v *visit) field(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.Form.Get(name), "\r\n", "\n"))
}

// list is a field that holds several words.
func (v *visit) list(name string) []string {
	return strings.Fields(strings.ReplaceAll(v.field(name), ",", " "))
}

// number is a field that holds one, or zero if it is empty.
func (v *visit) number(name string) (float64, error) {
	number, err := strconv.ParseFloat(cmp.Or(v.field(name), "0"), 64)
	if err != nil {
		return 0, domain.InvalidParam(name, "must be a number")
	}
	return number, nil
}

func (v *visit) pageParams() service.PageParams {
	return service.PageParams{Limit: pageSize, StartingAfter: v.field("after")}
}

// orgSegment marks an org's id, which might itself be "all" or "..".
func orgSegment(org string) string {
	if org == "" {
		return allOrgs
	}
	return "@" + org
}

// Area is the address under which this visitor's pages lie.
func (v *visit) Area() string {
	if v.Portal {
		return v.root + service.PortalPath
	}
	return v.root + service.DashboardPath
}

// At is the address of an org and a mode.
func (v *visit) At(org, mode string) string { return v.Area() + "/" + orgSegment(org) + "/" + mode }

// In is the address of an org in the current mode.
func (v *visit) In(org string) string { return v.At(org, v.Caller.Mode) }

// Base is the address of the current org and mode.
func (v *visit) Base() string { return v.In(v.Caller.Org) }

// Changes reports whether the visitor may change what they see.
func (v *visit) Changes() bool { return v.Caller.Role.May(domain.MayManage) }

// Manages is Changes, on a page of one org.
func (v *visit) Manages() bool { return v.Changes() && v.Caller.Org != "" }

// OrgName is what the current org is called.
func (v *visit) OrgName() string {
	org, _ := v.Service.GetOrg(v.ctx, v.Caller, v.Caller.Org) // one that is not yet used has only its id
	return cmp.Or(org.Name, v.Caller.Org)
}

// EndpointURL is where an endpoint points.
func (v *visit) EndpointURL(id string) string { return v.Service.EndpointURL(v.Caller, id) }

// Query is the current query with one parameter changed, from the first page unless that is the parameter.
func (v *visit) Query(name, value string) string {
	query := maps.Clone(v.Form)
	query.Del("after")
	query.Del("done")
	query.Set(name, value)
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	return "?" + query.Encode()
}

// Once is a form's idempotency key, so that a double click does a thing once.
func (*visit) Once() string { return rand.Text() }

// outcomes are what a page may say after an action. The address names one, so it cannot put words in the page.
var outcomes = map[string]string{
	"saved":    "Changes saved.",
	"enabled":  "The endpoint is enabled.",
	"paused":   "The endpoint is paused. Its deliveries wait until you resume it.",
	"disabled": "The endpoint is disabled. It gets no new deliveries.",
	"deleted":  "The endpoint was deleted.",
	"resent":   "Queued to be sent again.",
	"unsent":   "No enabled endpoint is owed this event, so nothing was sent.",
	"skipped":  "The delivery was skipped.",
	"erased":   "The payload was erased.",
	"canceled": "The replay was canceled.",
	"revoked":  "The key was revoked.",

	"org_deleted": "The org was deleted, and its payloads are being erased.",
}

// Outcome reports on the action that led here.
func (v *visit) Outcome() string { return outcomes[v.r.URL.Query().Get("done")] }

func (v *visit) redirect(address string) error {
	http.Redirect(v.w, v.r, address, http.StatusSeeOther)
	return nil
}

// finish leads on from an action to a page of the current org, unless it failed.
func (v *visit) finish(err error, path, outcome string) error {
	if err != nil {
		return err
	}
	return v.redirect(v.Base() + path + "?done=" + outcome)
}

// keep holds on to a refusal of what was typed, to be shown beside the form. It returns any other error.
func (v *visit) keep(err error) error {
	if err == nil {
		return nil
	}
	problem, internal := api.ProblemOf(err)
	if internal || problem.Status == http.StatusNotFound && problem.Param == nil {
		return err
	}
	v.Problem = problem
	return nil
}

// fail answers with a page that says what went wrong.
func (v *visit) fail(err error) {
	problem, internal := api.ProblemOf(err)
	problem.RequestID = v.w.Header().Get("Request-Id")
	if internal && v.ctx.Err() == nil {
		v.Log.Error().Err(err).Str("request_id", problem.RequestID).Msg("a page failed")
	}
	v.Problem = problem
	name := "problem"
	if problem.Status == http.StatusUnauthorized && !v.Portal {
		name = "sign_in"
	}
	if err := v.render(name, data{"Next": v.returnTo()}); err != nil {
		http.Error(v.w, problem.Detail, problem.Status)
	}
}
