package cli

import (
	"errors"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/hooklog/hooklog/domain"
)

// patterns are event types and families, from a flag that may be repeated or hold commas.
type patterns []string

// Decode refuses an empty flag, which an unset shell variable gives and which would select everything.
func (p *patterns) Decode(ctx *kong.DecodeContext) error {
	var text string
	if err := ctx.Scan.PopValueInto("types", &text); err != nil {
		return err
	}
	parsed, err := domain.ParsePatterns("the list", strings.Split(text, ","))
	if err == nil && len(parsed) == 0 {
		return errors.New("the list is empty: for every type, give '*'")
	}
	*p = append(*p, parsed...)
	return err
}

func (p patterns) setIn(o object, name string) {
	if len(p) > 0 {
		o[name] = p
	}
}
