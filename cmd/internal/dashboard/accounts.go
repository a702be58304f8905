package dashboard

import (
	"net/url"
	"strings"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

func (v *visit) listAudit() error {
	entries, err := v.Service.ListAudit(v.ctx, v.Caller, v.pageParams())
	if err != nil {
		return err
	}
	return v.render("audit", data{"Rows": entries.Data, "Next": next(entries, func(e service.AuditEntry) string { return e.ID })})
}

func (v *visit) listOrgs() error {
	orgs, err := v.Service.ListOrgs(v.ctx, v.Caller, v.pageParams())
	if err != nil {
		return err
	}
	return v.render("orgs", data{"Rows": orgs.Data, "Next": next(orgs, func(o service.Org) string { return o.ID })})
}

// enterOrg takes any id, since an org exists from its first use.
func (v *visit) enterOrg() error {
	if err := domain.CheckOrg("org", v.field("org")); err != nil {
		if err := v.keep(err); err != nil {
			return err
		}
		return v.listOrgs()
	}
	return v.redirect(v.In(v.field("org")) + "/overview")
}

func (v *visit) showOrg() error { return v.renderOrg(nil) }

func (v *visit) renderOrg(page data) error {
	org, err := v.Service.GetOrg(v.ctx, v.Caller, v.Caller.Org)
	if refusal := service.Refusal(err); err != nil && (refusal == nil || refusal.Fault != domain.Missing) { // saving creates it
		return err
	}
	v.Form = url.Values{"name": {org.Name}, "admin_emails": {strings.Join(org.AdminEmails, ", ")}}
	if org.AlertWebhookURL != nil {
		v.Form.Set("alert_webhook_url", *org.AlertWebhookURL)
	}
	return v.render("settings", page)
}

func (v *visit) saveOrg() error {
	_, err := v.Service.PutOrg(v.ctx, v.Caller, v.Caller.Org, service.OrgParams{
		Name: v.field("name"), AlertWebhookURL: v.field("alert_webhook_url"),
		AdminEmails: strings.FieldsFunc(v.field("admin_emails"), func(c rune) bool { return c == ',' || c == ';' }),
	})
	if err != nil && v.keep(err) == nil {
		return v.render("settings", nil)
	}
	return v.finish(err, "/settings", "saved")
}

func (v *visit) createPortalLink() error {
	link, err := v.Service.CreatePortalLink(v.ctx, v.Caller, service.PortalLinkParams{Role: domain.Role(v.field("role"))})
	if err != nil {
		return err
	}
	return v.renderOrg(data{"Link": link})
}

// deleteOrg takes the org's id typed out, since it cannot be undone.
func (v *visit) deleteOrg() error {
	if v.field("id") != v.Caller.Org {
		_ = v.keep(domain.Refuse(domain.Invalid, "not_confirmed", "", "that is not this org's id, so nothing was deleted"))
		return v.showOrg()
	}
	if _, err := v.Service.DeleteOrg(v.ctx, v.Caller, v.Caller.Org); err != nil {
		return err
	}
	return v.redirect(v.In("") + "/orgs?done=org_deleted")
}

func (v *visit) listKeys() error {
	if id := v.field("id"); id != "" {
		key, err := v.Service.GetKey(v.ctx, v.Caller, id)
		if err != nil {
			return err
		}
		return v.render("keys", data{"Rows": []service.Key{key}})
	}
	return v.renderKeys(data{})
}

func (v *visit) renderKeys(page data) error {
	keys, err := v.Service.ListKeys(v.ctx, v.Caller, v.pageParams())
	if err != nil {
		return err
	}
	page["Rows"], page["Next"] = keys.Data, next(keys, func(k service.Key) string { return k.ID })
	return v.render("keys", page)
}

func (v *visit) createKey() error {
	key, err := v.Service.CreateKey(v.ctx, v.Caller,
		service.KeyParams{Org: v.Caller.Org, Mode: v.Caller.Mode, Role: domain.Role(v.field("role")), Name: v.field("name")})
	if err := v.keep(err); err != nil {
		return err
	}
	if err == nil {
		v.Form = url.Values{}
	}
	return v.renderKeys(data{"Issued": key.Key})
}

func (v *visit) revokeKey() error {
	_, err := v.Service.RevokeKey(v.ctx, v.Caller, v.id())
	return v.finish(err, "/keys", "revoked")
}
