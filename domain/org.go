package domain

import (
	"net/mail"
	"slices"
	"strings"
)

// Org is one of the operator's customers. It spans both modes.
type Org struct {
	Meta
	Name        string   `json:"name,omitempty"`
	AdminEmails []string `json:"admin_emails,omitempty"`
	Successor   bool     `json:"successor,omitempty"` // its id was that of a deleted org

	// TestAdminEmails, unless nil, stands for AdminEmails in test mode. It is all that a
	// test-mode key can set, which must neither hear of live endpoints nor silence their admins.
	TestAdminEmails []string `json:"test_admin_emails,omitzero"`

	// Sequences holds, by mode, the last sequence that retention removed.
	Sequences map[string]int64 `json:"sequences,omitempty"`
}

// Kind implements Object.
func (*Org) Kind() Kind { return KindOrg }

// Admins are the addresses that are told about a mode's endpoints.
func (o *Org) Admins(mode string) []string {
	if mode == Test && o.TestAdminEmails != nil {
		return o.TestAdminEmails
	}
	return o.AdminEmails
}

// SetAdmins replaces the admins of test mode alone if that is the mode, and else those of both.
func (o *Org) SetAdmins(mode string, emails []string) {
	if mode == Test {
		o.TestAdminEmails = append([]string{}, emails...)
	} else {
		o.AdminEmails, o.TestAdminEmails = emails, nil
	}
}

// NewOrg is an org as its first use creates it. Of a deleted org with the same
// id, if there was one, it keeps only the sequences, which never restart.
func NewOrg(id string, deleted *Org) *Org {
	org := &Org{Meta: Meta{ID: id, Scope: Scope{Org: id}}}
	if deleted != nil {
		org.Sequences, org.Successor = deleted.Sequences, true
	}
	return org
}

// ParseEmails reduces each entry to its bare address, and drops blanks and repeats.
func ParseEmails(param string, texts []string) ([]string, error) {
	if len(texts) > MaxAdminEmails {
		return nil, InvalidParam(param, "has %d entries: the limit is %d", len(texts), MaxAdminEmails)
	}
	var emails []string
	for _, text := range texts {
		if strings.TrimSpace(text) == "" {
			continue
		}
		address, err := mail.ParseAddress(strings.TrimSpace(text))
		if err == nil { // parsing drops the quotes that "a b"@example.com needs
			_, err = mail.ParseAddress(address.Address)
		}
		if err != nil || CheckText(param, address.Address, MaxNameBytes) != nil {
			return nil, InvalidParam(param, "holds %.80q, which is not an email address", text)
		}
		if !slices.Contains(emails, address.Address) {
			emails = append(emails, address.Address)
		}
	}
	return emails, nil
}
