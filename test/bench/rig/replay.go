package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/valyala/fasthttp"
)

const everything = `{"since":"2000-01-01","only":"all"`

// Replay is a replay of all that has arrived so far. The rig must have one org.
type Replay struct {
	Total int

	rig   *Rig
	org   *Org
	id    string
	start time.Time
}

// CountReplay is a dry run of StartReplay.
func (r *Rig) CountReplay(org *Org) (int, error) {
	var answer struct{ Total int }
	err := r.api.post("/v1/replays", org.name, fasthttp.StatusOK, &answer, []byte(everything+`,"dry_run":true}`))
	return answer.Total, err
}

// StartReplay has every pair sent once more.
func (r *Rig) StartReplay(org *Org) (*Replay, error) {
	r.ledger.mu.Lock()
	r.ledger.again, r.ledger.owedAgain = slices.Clone(r.ledger.seen), len(r.ledger.seen)
	replay := &Replay{Total: len(r.ledger.seen), rig: r, org: org, start: time.Now()}
	r.ledger.mu.Unlock()

	var answer struct{ ID string }
	err := r.api.post("/v1/replays", org.name, fasthttp.StatusAccepted, &answer, []byte(everything+`}`))
	replay.id = answer.ID
	return replay, err
}

// Completed reports whether the sender says so. It is an error if the receiver does not agree.
func (p *Replay) Completed(ctx context.Context) (bool, error) {
	response, err := p.rig.Get(ctx, p.org, "/v1/replays/"+p.id)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	var progress struct {
		Status    string
		Succeeded int
	}
	if err := json.NewDecoder(response.Body).Decode(&progress); err != nil {
		return false, fmt.Errorf("read the replay's progress: %w", err)
	}

	ledger := p.rig.ledger
	ledger.mu.Lock()
	defer ledger.mu.Unlock()
	completed := progress.Status == "completed"
	stalled := time.Since(p.start) > lossPatience && time.Since(ledger.lastAgain) > lossPatience
	if completed && (ledger.owedAgain > 0 || progress.Succeeded != p.Total) || !completed && stalled {
		return false, fmt.Errorf("the replay is %s with %d of %d succeeded, and %d have not arrived", progress.Status, progress.Succeeded, p.Total, ledger.owedAgain)
	}
	return completed, nil
}

// DeliveryRate is the deliveries a second from the request to the last arrival.
func (p *Replay) DeliveryRate() float64 {
	p.rig.ledger.mu.Lock()
	defer p.rig.ledger.mu.Unlock()
	return float64(p.Total) / p.rig.ledger.lastAgain.Sub(p.start).Seconds()
}
