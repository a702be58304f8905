package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/hooklog/hooklog/domain"
	hooklog "github.com/hooklog/hooklog/sdk/go"
)

const (
	// batchBytes stays under the 1 MiB that proxies allow by default.
	batchBytes = 512 << 10
	// batchWait is how long a quiet pipe may hold back the lines already read.
	batchWait = 100 * time.Millisecond
)

// upload is one run of a file. Batches go one at a time, so events keep the order of their lines.
type upload struct {
	Published int   `json:"published"`
	Repeated  int   `json:"repeated"` // their idempotency keys were known
	BadLines  []int `json:"bad_lines"`

	client    *hooklog.Client
	keepGoing bool
	progress  *progress
	requestID string
	started   time.Time
	newest    map[string]int64 // the last sequence published, by org
}

func (c *publishCommand) publishFile(ctx context.Context, client *hooklog.Client, path string) error {
	file, err := open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	u := upload{
		BadLines: []int{}, client: client, keepGoing: c.KeepGoing, progress: newProgress(),
		requestID: domain.NewID(domain.RequestPrefix), started: time.Now(), newest: map[string]int64{},
	}
	reader := lineReader{label: c.Label}
	if err = u.run(ctx, reader.read(ctx, file)); ctx.Err() != nil {
		err = errors.New("interrupted: run this again to publish the rest")
	} else if err == nil {
		err = reader.err
	}
	u.progress.clear()
	if err == nil && len(u.BadLines) > 0 {
		err = fmt.Errorf("bad lines were skipped: %d", len(u.BadLines))
	}
	if c.JSON {
		return cmp.Or(err, printJSON(u))
	}
	fmt.Printf("Published %d.\n", u.Published)
	if u.Repeated > 0 {
		fmt.Printf("Left out %d that got in during the last 24 hours. A new --label publishes them again.\n", u.Repeated)
	}
	return err
}

func (u *upload) run(ctx context.Context, lines <-chan line) error {
	var batch []line
	var size int
	var due <-chan time.Time
	flush := func() error {
		err := u.send(ctx, batch)
		batch, size, due = nil, 0, nil
		return err
	}
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-due:
			err = flush()
		case next, more := <-lines:
			if !more {
				return flush()
			}
			if len(batch) == domain.MaxBatchEvents || size+next.size > batchBytes || next.fault != nil {
				if err := flush(); err != nil {
					return err
				}
			}
			if next.fault != nil {
				err = u.reject(next, next.fault.Error())
			} else if batch, size = append(batch, next), size+next.size; due == nil {
				due = time.After(batchWait)
			}
		}
		if err != nil {
			return err
		}
	}
}

// send publishes a batch. The server takes all or none, so a refused line is cut out of it.
func (u *upload) send(ctx context.Context, batch []line) error {
	if len(batch) == 0 {
		return nil
	}
	drafts := make([]hooklog.Draft, len(batch))
	for i, line := range batch {
		drafts[i] = line.draft
		drafts[i].RequestID = cmp.Or(line.draft.RequestID, u.requestID)
	}
	events, err := u.client.PublishBatch(ctx, drafts)
	if bad, reason, found := blame(err, len(batch)); found {
		if err := u.send(ctx, batch[:bad]); err != nil {
			return err
		}
		if err := u.reject(batch[bad], reason); err != nil {
			return err
		}
		return u.send(ctx, batch[bad+1:])
	}
	if err != nil {
		return fmt.Errorf("publish from line %d on: %w", batch[0].number, err)
	}
	u.count(batch, events)
	u.client.RetryFor = longPatience
	u.progress.update("Line %d: %d published", batch[len(batch)-1].number, u.Published)
	return nil
}

// count tells new events by this run's request id, or by their time if the line brought its own.
func (u *upload) count(batch []line, events []hooklog.Event) {
	for i, event := range events {
		isNew := event.RequestID == u.requestID || batch[i].draft.RequestID != "" && event.CreatedAt.After(u.started)
		if isNew && event.Sequence > u.newest[event.Org] { // two lines may bring the same key
			u.newest[event.Org] = event.Sequence
			u.Published++
		} else {
			u.Repeated++
		}
	}
}

// blame finds which event of a batch a refusal is about.
func blame(err error, size int) (index int, reason string, found bool) {
	refusal, ok := errors.AsType[*hooklog.Error](err)
	if !ok || refusal.Code == "org_required" {
		return 0, "", false
	}
	if _, err := fmt.Sscanf(refusal.Param, "events[%d]", &index); err == nil && index >= 0 && index < size {
		return index, strings.TrimLeft(strings.TrimPrefix(refusal.Detail, fmt.Sprintf("events[%d]", index)), ".: "), true
	}
	return 0, refusal.Detail, size == 1 && (refusal.Status == http.StatusConflict || refusal.Status == http.StatusRequestEntityTooLarge)
}

// reject stops the run by default. Going on would put the line, once mended, after events that it should precede.
func (u *upload) reject(bad line, reason string) error {
	if u.BadLines = append(u.BadLines, bad.number); !u.keepGoing {
		return fmt.Errorf("line %d: %s. Mend it and run this again, or give --keep-going", bad.number, plain(reason))
	}
	u.progress.clear()
	note("line %d: %s", bad.number, reason)
	return nil
}
