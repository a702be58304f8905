package domain

import (
	"regexp"
	"strings"
)

// TraceparentHeader carries W3C Trace Context from a publisher to the receivers.
const TraceparentHeader = "Traceparent"

var traceparentForm = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(-.*)?$`)

// ParseTraceparent returns the value in the form of version 00, or "" if it is
// not valid. Trace Context has a bad value dropped, and no event should fail for one.
func ParseTraceparent(value string) string {
	if value == "" {
		return ""
	}
	match := traceparentForm.FindStringSubmatch(strings.TrimSpace(value))
	if match == nil {
		return ""
	}
	version, trace, parent, flags, laterFields := match[1], match[2], match[3], match[4], match[5]
	if version == "ff" || version == "00" && laterFields != "" || strings.Trim(trace, "0") == "" || strings.Trim(parent, "0") == "" {
		return ""
	}
	return "00-" + trace + "-" + parent + "-" + flags
}
