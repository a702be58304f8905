package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/hooklog/hooklog/domain"
)

// pageFlags say how much of a list to print.
type pageFlags struct {
	Limit         int    `short:"n" default:"20" help:"How many to print."`
	All           bool   `help:"Print all of them."`
	OldestFirst   bool   `help:"Start from the oldest."`
	StartingAfter string `placeholder:"ID" help:"Start after this one."`
}

// Validate is called by kong.
func (p pageFlags) Validate() error {
	if p.Limit < 1 {
		return errors.New("--limit must be at least 1: for no limit, give --all")
	}
	return nil
}

// rangeFlags select events, or their deliveries.
type rangeFlags struct {
	Types      patterns `aliases:"events,type" placeholder:"TYPE,…" help:"Types or families, such as invoice.*."`
	Since      moment   `placeholder:"TIME" help:"From this time: 2h, 7d, a date or RFC 3339."`
	Until      moment   `placeholder:"TIME" help:"Before this time."`
	ResourceID id       `placeholder:"ID" help:"The top-level id of the event's data."`
	RequestID  id       `placeholder:"ID" help:"The request that caused the event."`
}

func (r rangeFlags) query() url.Values {
	return url.Values{
		"types": {strings.Join(r.Types, ",")}, "since": {r.Since.String()}, "until": {r.Until.String()},
		"resource_id": {string(r.ResourceID)}, "request_id": {string(r.RequestID)},
	}
}

type page struct {
	Data    []json.RawMessage `json:"data"`
	HasMore bool              `json:"has_more"`
}

// list prints page after page, so that its memory does not grow with the list.
func (c *connection) list(ctx context.Context, path string, filters url.Values, flags pageFlags, columns []string) error {
	request := get(path)
	request.Query = url.Values{"starting_after": {flags.StartingAfter}}
	maps.Copy(request.Query, filters)
	maps.DeleteFunc(request.Query, func(_ string, values []string) bool { return values[0] == "" })
	if flags.OldestFirst {
		request.Query.Set("order", "asc")
	}
	if flags.All {
		flags.Limit = math.MaxInt
	}
	client, err := c.client()
	if err != nil {
		return err
	}
	if client.Org == "" && !strings.HasPrefix(client.Key, "sk_") { // the root key lists every org
		columns = slices.Insert(slices.Clone(columns), 1, "org")
	}

	printer := listPrinter{json: c.JSON, columns: columns}
	for {
		request.Query.Set("limit", strconv.Itoa(min(flags.Limit-printer.printed, domain.MaxPageSize)))
		var next page
		if err := client.Do(ctx, request, &next); err != nil {
			return err
		}
		if err := printer.add(next.Data); err != nil {
			return err
		}
		if !next.HasMore || len(next.Data) == 0 || printer.printed >= flags.Limit {
			return printer.end(next.HasMore)
		}
		var last struct{ ID string }
		if err := json.Unmarshal(next.Data[len(next.Data)-1], &last); err != nil {
			return err
		}
		request.Query.Set("starting_after", last.ID)
	}
}

// printList prints an answer that is a whole list.
func (c *connection) printList(raw json.RawMessage, columns []string) error {
	var whole page
	printer := listPrinter{json: c.JSON, columns: columns}
	if err := json.Unmarshal(raw, &whole); err != nil {
		return err
	}
	return errors.Join(printer.add(whole.Data), printer.end(false))
}

// listPrinter joins pages into one table, or into one list as the API shapes it.
type listPrinter struct {
	json    bool
	columns []string
	printed int
}

const listOpens = `{"object":"list","data":[`

func (p *listPrinter) add(items []json.RawMessage) error {
	first := p.printed == 0
	p.printed += len(items)
	if !p.json {
		return printRows(items, p.columns, first && len(items) > 0)
	}
	for _, item := range items {
		before := ","
		if first {
			before, first = listOpens, false
		}
		if _, err := fmt.Print(before, "\n", jsonText(item)); err != nil {
			return err
		}
	}
	return nil
}

func (p *listPrinter) end(more bool) (err error) {
	switch {
	case p.json && p.printed == 0:
		_, err = fmt.Printf("%s],\"has_more\":%t}\n", listOpens, more)
	case p.json:
		_, err = fmt.Printf("\n],\"has_more\":%t}\n", more)
	case p.printed == 0:
		note("None.")
	case more:
		note("There are more: raise --limit, or give --all.")
	}
	return err
}
