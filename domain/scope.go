package domain

import "strings"

// The two modes. Nothing crosses from one to the other.
const (
	Test = "test"
	Live = "live"
)

// OperatorOrg is the reserved org that hears about every org's endpoints.
const OperatorOrg = "_operator"

// Scope is the org and mode that something belongs to. In a caller's view of
// the data, an empty field spans all.
type Scope struct {
	Org  string `json:"org,omitempty"`
	Mode string `json:"mode,omitempty"`
}

// Livemode is the mode as the API spells it.
func (s Scope) Livemode() bool { return s.Mode == Live }

// Covers reports whether other lies within s.
func (s Scope) Covers(other Scope) bool {
	return (s.Org == "" || s.Org == other.Org) && (s.Mode == "" || s.Mode == other.Mode)
}

// CheckOrg refuses what cannot be an org's id.
func CheckOrg(param, org string) error {
	if len(org) > 128 || !isWord(org, "_.:-") {
		return InvalidParam(param, "must be 1 to 128 characters of A-Z a-z 0-9 _ . : -")
	}
	return nil
}

// CheckMode refuses anything but the two modes.
func CheckMode(param, mode string) error {
	if mode != Test && mode != Live {
		return InvalidParam(param, `must be "test" or "live"`)
	}
	return nil
}

// isWord reports whether text is one or more ASCII letters, digits and extras.
func isWord(text, extras string) bool {
	for _, c := range []byte(text) {
		if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && strings.IndexByte(extras, c) < 0 {
			return false
		}
	}
	return text != ""
}
