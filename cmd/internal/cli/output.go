package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/hooklog/hooklog/domain"
)

// plain spells out the characters that a terminal would obey rather than show.
// It uses JSON's escapes, so compact JSON keeps its meaning.
func plain(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// jsonText leaves the bytes alone for a pipe or a file. JSON may hold C1 controls unescaped.
func jsonText(raw []byte) string {
	if isTerminal(os.Stdout) {
		return plain(string(raw))
	}
	return string(raw)
}

func printJSON(value any) error {
	raw, ready := value.(json.RawMessage)
	if !ready {
		var err error
		if raw, err = json.Marshal(value); err != nil {
			return err
		}
	}
	_, err := fmt.Println(jsonText(raw))
	return err
}

// note tells the user something on standard error, apart from the results.
func note(format string, args ...any) { fmt.Fprintln(os.Stderr, plain(fmt.Sprintf(format, args...))) }

// table aligns rows on standard output when flushed.
type table struct{ *tabwriter.Writer }

func newTable() table { return table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	safe := make([]string, len(cells))
	for i, text := range cells {
		safe[i] = plain(text)
	}
	fmt.Fprintln(t, strings.Join(safe, "\t"))
}

// maxCell keeps one long value from widening a whole column.
const maxCell = 80

// printRows prints the named fields of each item, under a heading if asked.
func printRows(items []json.RawMessage, columns []string, heading bool) error {
	t := newTable()
	if heading {
		t.row(strings.Fields(strings.ToUpper(strings.Join(columns, " ")))...)
	}
	for _, item := range items {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(item, &fields); err != nil {
			return err
		}
		cells := make([]string, len(columns))
		for i, name := range columns {
			cells[i] = cell(name, fields[name])
			if runes := []rune(cells[i]); len(runes) > maxCell {
				cells[i] = string(runes[:maxCell-1]) + "…"
			}
		}
		t.row(cells...)
	}
	return t.Flush()
}

// cell is a JSON value as a person reads it.
func cell(name string, value json.RawMessage) string {
	var text string
	var texts []string
	switch {
	case name == "data": // of an event
		var data struct{ Object json.RawMessage }
		_ = json.Unmarshal(value, &data) // anything else shows as empty
		text = string(data.Object)
	case json.Unmarshal(value, &text) == nil:
	case json.Unmarshal(value, &texts) == nil:
		text = strings.Join(texts, ",")
	default:
		text = string(value)
	}
	return cmp.Or(text, "-")
}

// printObject prints each field on a line, in the API's order, and a delivery's attempts as a table.
func (c *connection) printObject(raw json.RawMessage) error {
	if c.JSON {
		return printJSON(raw)
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(raw), domain.AsSent...)
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	t := newTable()
	var attempts []json.RawMessage
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken() // the SDK has checked that it is JSON
		name := token.String()
		value, _ := decoder.ReadValue()
		if name == "attempts" {
			_ = json.Unmarshal(value, &attempts)
		} else if name != "object" {
			t.row(name, cell(name, json.RawMessage(value)))
		}
	}
	if err := t.Flush(); err != nil || len(attempts) == 0 {
		return err
	}
	fmt.Println()
	return printRows(attempts, attemptColumns, true)
}
