package store

import (
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// Table maps a type of fact to its table of the log, once, for both writing and reading.
type Table[Fact any] struct {
	name    string
	columns []column[Fact]
	insert  string
}

type column[Fact any] struct {
	name   string
	unnest string            // turns the parameter $n into rows
	values func([]*Fact) any // the parameter
	target func(*Fact) any   // where to scan it
}

func field[Fact, Value any](name, sqlType string, at func(*Fact) *Value) column[Fact] {
	return column[Fact]{
		name: name, unnest: "unnest($n::" + sqlType + "[])",
		values: func(facts []*Fact) any { return Column(facts, func(f *Fact) Value { return *at(f) }) },
		target: func(f *Fact) any { return at(f) },
	}
}

// position sends plain integers, which pgx encodes without reflection.
func position[Fact any](name string, at func(*Fact) *domain.Position) column[Fact] {
	return field(name, "bigint", func(f *Fact) *int64 { return (*int64)(at(f)) })
}

func positions[Fact any](name string, at func(*Fact) *[]domain.Position) column[Fact] {
	c := field(name, "text", at)
	c.unnest += "::bigint[]"
	c.values = func(facts []*Fact) any { return Column(facts, func(f *Fact) string { return ArrayLiteral(*at(f)) }) }
	return c
}

func newTable[Fact any](name string, columns ...column[Fact]) *Table[Fact] {
	t := &Table[Fact]{name: "hooklog." + name, columns: columns}
	unnests := make([]string, len(columns))
	for i, c := range columns {
		unnests[i] = strings.Replace(c.unnest, "$n", "$"+strconv.Itoa(i+1), 1)
	}
	// In the select list, unlike in FROM, unnest streams its rows without storing them first.
	t.insert = "INSERT INTO " + t.name + " (" + t.names() + ") SELECT " + strings.Join(unnests, ", ")
	return t
}

func (t *Table[Fact]) names() string {
	return strings.Join(Column(t.columns, func(c column[Fact]) string { return c.name }), ", ")
}

// Select is a query for whole facts, to be read with Scan. rest follows the table's name.
func (t *Table[Fact]) Select(rest string) string {
	return "SELECT " + t.names() + " FROM " + t.name + " " + rest
}

// Scan reads a row of Select.
func (t *Table[Fact]) Scan(row pgx.CollectableRow) (*Fact, error) {
	fact := new(Fact)
	return fact, row.Scan(Column(t.columns, func(c column[Fact]) any { return c.target(fact) })...)
}

// QueueSelect adds a Select to a pipeline.
func (t *Table[Fact]) QueueSelect(batch *pgx.Batch, into *[]*Fact, rest string, args ...any) {
	batch.Queue(t.Select(rest), args...).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, t.Scan)
		return err
	})
}

func (t *Table[Fact]) queueInsert(batch *pgx.Batch, facts []*Fact) {
	if len(facts) > 0 {
		batch.Queue(t.insert, Column(t.columns, func(c column[Fact]) any { return c.values(facts) })...)
	}
}
