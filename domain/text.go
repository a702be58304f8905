package domain

import (
	"strings"
	"unicode/utf8"
)

// Storable reports whether Postgres can hold the string as text.
func Storable(text string) bool {
	return utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

// CheckText refuses a field that is too long or cannot be stored.
func CheckText(param, text string, maxBytes int) error {
	if len(text) > maxBytes {
		return InvalidParam(param, "is %d bytes long: the limit is %d", len(text), maxBytes)
	}
	if !Storable(text) {
		return InvalidParam(param, "must be UTF-8 text without NUL characters")
	}
	return nil
}

// Readable turns any bytes into storable text, marking those that are not.
func Readable(raw string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(raw, "\uFFFD"), "\x00", "\uFFFD")
}

// Excerpt is Readable, cut to about maxBytes.
func Excerpt(raw string, maxBytes int) string {
	return Readable(raw[:min(len(raw), maxBytes)])
}
