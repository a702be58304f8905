package projections

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// Page asks for part of a list.
type Page struct {
	Limit     int
	Ascending bool
}

func (p Page) direction() string {
	if p.Ascending {
		return "ASC"
	}
	return "DESC"
}

// beyond is the operator that keeps what comes after a cursor.
func (p Page) beyond() string {
	if p.Ascending {
		return ">"
	}
	return "<"
}

// cut drops the one row past the limit that queries fetch to learn whether there are more.
func cut[T any](p Page, rows []T, err error) ([]T, bool, error) {
	return rows[:min(len(rows), p.Limit)], len(rows) > p.Limit, err
}

// conditions builds a WHERE clause from the filters that were given, so that
// each query is planned for just those. Values go only into args.
type conditions struct {
	terms []string
	args  pgx.NamedArgs
}

func newConditions(page Page) *conditions {
	return &conditions{args: pgx.NamedArgs{"limit": page.Limit + 1}}
}

// add requires a term, which refers to the value as @name.
func (c *conditions) add(term, name string, value any) {
	c.terms, c.args[name] = append(c.terms, term), value
}

// equal requires a column to hold a value, unless the value is empty.
func (c *conditions) equal(column, value string) {
	if value != "" {
		c.add(column+" = @"+column, column, value)
	}
}

// from requires a column to hold a position or a later one, unless that is zero.
func (c *conditions) from(column string, first domain.Position) {
	if first != 0 {
		c.add(column+" >= @from", "from", first)
	}
}

func (c *conditions) within(scope domain.Scope) {
	c.equal("org", scope.Org)
	c.equal("mode", scope.Mode)
}

// bound requires a comparison of each of the keys, which are spellings of one position.
func (c *conditions) bound(keys []string, comparison, name string, value any) {
	for _, key := range keys {
		c.add(key+" "+comparison, name, value)
	}
}

// createdBetween requires a range of created_at, and bounds the event's position
// to those that the range can have, since that is what is indexed.
func (c *conditions) createdBetween(keys []string, createdAt string, since, until time.Time) {
	if !since.IsZero() {
		c.bound(keys, ">= @first", "first", domain.PositionAt(since))
		c.add(createdAt+" >= @since", "since", since)
	}
	if !until.IsZero() {
		c.bound(keys, "<= greatest(@last::bigint, (SELECT max(l.position) FROM hooklog.late_events l WHERE minute < @last))",
			"last", domain.PositionAt(until).Add(lateAfter))
		c.add(createdAt+" < @until", "until", until)
	}
}

func (c *conditions) String() string {
	if len(c.terms) == 0 {
		return "true"
	}
	return strings.Join(c.terms, " AND ")
}
