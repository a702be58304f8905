package dashboard

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Origins are the sites that may frame the portal.
type Origins []string

// origin is the part of a content security policy's sources that names sites, and nothing that could end the directive.
var origin = regexp.MustCompile(`^https?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:(\d{1,5}|\*))?$`)

// ParseOrigins reads a list that is separated by commas or spaces.
func ParseOrigins(text string) (origins Origins, err error) {
	for _, given := range strings.FieldsFunc(text, func(c rune) bool { return c == ',' || unicode.IsSpace(c) }) {
		site := strings.TrimSuffix(strings.ToLower(given), "/")
		if !origin.MatchString(site) {
			return nil, fmt.Errorf("holds %q: list origins such as https://app.example.com or https://*.example.com", given)
		}
		origins = append(origins, site)
	}
	return origins, nil
}
