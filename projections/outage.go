package projections

import (
	"context"
	"fmt"
	"time"

	"github.com/hooklog/hooklog/domain"
)

// Outage is what the log knows of a notice's incident, beyond what the notice holds.
type Outage struct {
	LastResponse string    // the start of its body; empty once erased or out of retention
	MissedSince  time.Time // a replay from then reaches all that the incident cost the endpoint
}

// ReadOutage looks up a notice's incident. What the endpoint missed may be much
// older than its first failure, if it had a backlog or the events were committed late.
func (l *Ledger) ReadOutage(ctx context.Context, notice *domain.Notice) (Outage, error) {
	incident := notice.Incident
	var body []byte
	var since domain.Position
	err := l.Store.Reads.QueryRow(ctx, `
		SELECT (SELECT response_body FROM hooklog.attempts
		        WHERE (event, endpoint, response_status) = ($1, $2, $3) AND failure IS NOT NULL ORDER BY number DESC LIMIT 1),
		       least(oldest - $5, (SELECT min(minute) FROM hooklog.late_events WHERE position >= oldest))
		FROM least($4::bigint,
		           (SELECT min(event) FROM hooklog.schedule WHERE endpoint = $2),
		           (SELECT min(event) FROM hooklog.dead_letters WHERE endpoint = $2 AND failed >= $4)) AS oldest`,
		incident.LastAttempt.Event, incident.LastAttempt.Endpoint, incident.ResponseStatus, incident.FailingSince, lateAfter.Microseconds(),
	).Scan(&body, &since)
	if err != nil {
		return Outage{}, fmt.Errorf("look up an incident: %w", err)
	}
	if l.Directory.Erased(notice.Org, incident.LastAttempt.Event) {
		body = nil
	}
	return Outage{LastResponse: string(body), MissedSince: since.Time()}, nil
}
