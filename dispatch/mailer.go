package dispatch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

const (
	// mailDelay lets the attempt that a notice quotes be recorded first.
	mailDelay = time.Second
	// longestMailWait caps the backoff, and mailPatience ends it.
	longestMailWait = 15 * time.Minute
	mailPatience    = 7 * 24 * time.Hour
	// maxNoticesClosed bounds how long closing notices holds the head lock.
	maxNoticesClosed = 500
)

// mailer sends the notices in the log, and deletes each once it is done with.
// Backoffs are kept in memory only: a node that takes over tries every notice at once.
type mailer struct {
	ledger    *projections.Ledger
	smtp      *SMTP // nil if none is set up
	publicURL string
	tries     map[string]mailTries // by notice
}

type mailTries struct {
	failures int
	next     domain.Position
	done     bool // sent or given up, but not yet deleted
}

// SendMail adds the chore of emailing notices. Without a server they are dropped, so that they do not pile up.
func (c *Chores) SendMail(smtp *SMTP, publicURL string) {
	m := &mailer{ledger: c.ledger, smtp: smtp, publicURL: publicURL, tries: map[string]mailTries{}}
	c.add("send email", domain.KindNotice, m.piece)
}

func (m *mailer) open() []*domain.Notice {
	return projections.Select(m.ledger.Directory, func(n *domain.Notice) bool { return !n.Deleted })
}

func (m *mailer) piece(ctx context.Context) (time.Duration, error) {
	if len(m.open()) == 0 {
		clear(m.tries)
		return nothingToDo, nil
	}
	if err := m.ledger.Sync(ctx); err != nil { // the last holder of the chores may have sent some
		return 0, err
	}
	var finished, due []*domain.Notice
	now, wait := m.ledger.Store.Now(), nothingToDo
	for _, notice := range m.open() {
		switch next := max(notice.Number.Add(mailDelay), m.tries[notice.ID].next); {
		case !m.owes(notice):
			finished = append(finished, notice)
		case next <= now:
			due = append(due, notice)
		default:
			wait = min(wait, next.Sub(now))
		}
	}
	switch {
	case len(finished) > 0:
		return 0, m.close(ctx, finished[:min(len(finished), maxNoticesClosed)]...)
	case len(due) == 0:
		return wait, nil
	}
	// Those that have failed least go first, so a recipient that stalls the server holds up nobody twice.
	return 0, m.try(ctx, slices.MinFunc(due, func(a, b *domain.Notice) int {
		return cmp.Or(cmp.Compare(m.tries[a.ID].failures, m.tries[b.ID].failures), cmp.Compare(a.Number, b.Number))
	}))
}

// owes is false for someone who has stopped being an admin since the notice was made.
func (m *mailer) owes(notice *domain.Notice) bool {
	org := projections.Find[*domain.Org](m.ledger.Directory, notice.Org)
	return m.smtp != nil && !m.tries[notice.ID].done && slices.Contains(org.Admins(notice.Mode), notice.To)
}

// try returns only Hooklog's own failures. The mail server's are an outcome.
func (m *mailer) try(ctx context.Context, notice *domain.Notice) error {
	tries, now := m.tries[notice.ID], m.ledger.Store.Now()
	letter, err := m.write(ctx, notice)
	if err == nil {
		err = m.smtp.post(ctx, letter)
	}
	if ctx.Err() != nil && err != nil {
		return err
	}
	log := m.ledger.Store.Log.With().Str("org", notice.Org).Str("endpoint", notice.Endpoint).Logger()
	switch {
	case err == nil:
	case now.Sub(notice.Number) < mailPatience:
		tries.failures++
		tries.next = m.ledger.Store.Now().Add(domain.Backoff(time.Second, longestMailWait, tries.failures))
		m.tries[notice.ID] = tries
		log.Warn().Err(err).Msg("cannot email an admin; it will be tried again")
		return nil
	default:
		log.Error().Err(err).Msg("gave up emailing an admin")
	}
	m.tries[notice.ID] = mailTries{done: true}
	return m.close(context.WithoutCancel(ctx), notice) // or a node that is stopping would leave it to be sent again
}

func (m *mailer) close(ctx context.Context, notices ...*domain.Notice) error {
	return m.ledger.Transact(ctx, func(tx *projections.Tx) error {
		for _, notice := range notices {
			closed := &domain.Notice{Meta: notice.Meta}
			closed.Deleted = true
			tx.Put(closed, projections.Bookkeeping)
		}
		return nil
	})
}
