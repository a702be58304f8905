package domain

import (
	"slices"
	"strings"
)

// CheckEventType refuses what cannot be an event's type.
func CheckEventType(param, eventType string) error {
	if !isEventType(eventType) {
		return InvalidParam(param,
			"must be dot-separated words of A-Z a-z 0-9 _ -, such as invoice.paid, and at most %d bytes", MaxNameBytes)
	}
	return nil
}

func isEventType(text string) bool {
	for word := range strings.SplitSeq(text, ".") {
		if !isWord(word, "_-") {
			return false
		}
	}
	return len(text) <= MaxNameBytes
}

// Patterns select event types: "invoice.paid", "invoice.*" or "*".
type Patterns []string

// ParsePatterns checks each pattern, and drops stray spaces, blanks and repeats.
func ParsePatterns(param string, texts []string) (Patterns, error) {
	if len(texts) > MaxPatterns {
		return nil, InvalidParam(param, "has %d entries: the limit is %d", len(texts), MaxPatterns)
	}
	var patterns Patterns
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if text == "" || slices.Contains(patterns, text) {
			continue
		}
		if text != "*" && !isEventType(strings.TrimSuffix(text, ".*")) {
			return nil, InvalidParam(param, "holds %.80q: give a type such as invoice.paid, a family such as invoice.*, or *", text)
		}
		patterns = append(patterns, text)
	}
	return patterns, nil
}

// Match reports whether a filter lets the type through. No patterns is no filter.
func (p Patterns) Match(eventType string) bool {
	return len(p) == 0 || slices.Contains(p, "*") || p.name(eventType)
}

// Subscribe reports whether an endpoint with these patterns gets the type.
// Hooklog's own events must be asked for by name or family.
func (p Patterns) Subscribe(eventType string) bool {
	return p.name(eventType) || slices.Contains(p, "*") && !IsOwnType(eventType)
}

func (p Patterns) name(eventType string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		family, wild := strings.CutSuffix(pattern, "*")
		return pattern == eventType || wild && family != "" && strings.HasPrefix(eventType, family)
	})
}
