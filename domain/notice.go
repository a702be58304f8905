package domain

// Notice is an email that one of an org's admins is owed about an endpoint.
// It is deleted once sent.
type Notice struct {
	Meta
	To       string   `json:"to"`
	Endpoint string   `json:"endpoint"`
	URL      string   `json:"url"`
	Disabled string   `json:"disabled,omitempty"` // the reason; empty for the earlier warning
	Incident Incident `json:"incident"`
}

// Kind implements Object.
func (*Notice) Kind() Kind { return KindNotice }

// Incident is a run of failures and how the last of them looked.
type Incident struct {
	FailingSince   Position `json:"failing_since,omitempty"`
	LastAttempt    Pair     `json:"last_attempt,omitzero"` // its response body stays there, where erasure finds it
	ResponseStatus int      `json:"response_status,omitempty"`
	Error          string   `json:"error,omitempty"`
}
