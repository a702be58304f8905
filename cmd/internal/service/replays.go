package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// ReplayParams describe a time range to send again.
type ReplayParams struct {
	Since          Time     `json:"since" doc:"Inclusive. RFC 3339, a date or Unix seconds."`
	Until          Time     `json:"until,omitempty" doc:"Exclusive. The default is now."`
	Endpoint       string   `json:"endpoint,omitempty" doc:"Without it, every endpoint that is not disabled."`
	Types          []string `json:"types,omitempty" example:"[\"invoice.*\"]"`
	Only           string   `json:"only,omitempty" enum:"unacknowledged,failed,all" doc:"The default is unacknowledged."`
	IncludeEarlier bool     `json:"include_earlier,omitempty" doc:"Also send events from before an endpoint existed."`
	RateLimit      float64  `json:"rate_limit,omitempty" minimum:"0" maximum:"1000000" doc:"The most requests a second to each endpoint."`
	DryRun         bool     `json:"dry_run,omitempty" doc:"Count, and send nothing."`
}

// Replay is a time range being sent again.
type Replay struct {
	ID             *string     `json:"id" example:"rpl_01h455vb4pex5vsknk084sn02q" doc:"Null for a dry run."`
	Object         domain.Kind `json:"object" enum:"replay"`
	Org            string      `json:"org" example:"acme"`
	Livemode       bool        `json:"livemode"`
	Status         string      `json:"status,omitempty" enum:"running,completed,canceled"`
	DryRun         bool        `json:"dry_run"`
	Since          string      `json:"since" format:"date-time"`
	Until          string      `json:"until" format:"date-time"`
	Endpoint       *string     `json:"endpoint"`
	Types          []string    `json:"types" nullable:"false"`
	Only           string      `json:"only" enum:"unacknowledged,failed,all"`
	IncludeEarlier bool        `json:"include_earlier"`
	RateLimit      *float64    `json:"rate_limit"`
	Skipped        []string    `json:"skipped" nullable:"false" doc:"The endpoints left out because they were disabled."`
	Counting       bool        `json:"counting" doc:"The range is still being read, so total is still growing."`
	BeforeFilters  bool        `json:"before_filters,omitempty" doc:"Only on a dry run: an endpoint has a filter, which total does not apply, so fewer may be sent."`
	Total          int         `json:"total"`
	Succeeded      int         `json:"succeeded"`
	Failed         int         `json:"failed"`
	CreatedAt      string      `json:"created_at" format:"date-time"`
}

func replayView(r *domain.Replay, tally domain.Tally) Replay {
	return Replay{
		ID: domain.OrNull(r.ID), Object: domain.KindReplay, Org: r.Org, Livemode: r.Livemode(), Status: r.Status, DryRun: r.ID == "",
		Since: domain.FormatTime(r.Since), Until: domain.FormatTime(cmp.Or(r.Until, r.Number.Time())),
		Endpoint: domain.OrNull(r.Endpoint), Types: r.Types, Only: r.Only, IncludeEarlier: r.IncludeEarlier,
		RateLimit: domain.OrNull(r.RateLimit), Skipped: r.Skipped, Counting: r.Status == domain.ReplayRunning && !r.Queued,
		Total: tally.Total, Succeeded: tally.Succeeded, Failed: tally.Failed, CreatedAt: timeOf(r.Number),
	}
}

func (s *Service) viewReplays(ctx context.Context, more bool, replays ...*domain.Replay) (List[Replay], error) {
	tallies, err := projections.ReadTallies(ctx, s.reads(), replays...)
	return newList(replays, more, func(r *domain.Replay) Replay { return replayView(r, tallies[r.Number]) }), err
}

// firstPageWait is the longest that starting a replay spends on queuing it.
const firstPageWait = 250 * time.Millisecond

// StartReplay records a replay and returns at once, or counts what it would send.
func (s *Service) StartReplay(ctx context.Context, c Caller, params ReplayParams, idempotencyKey string) (view Replay, repeated bool, err error) {
	if err := cmp.Or(c.RequireWrite(domain.MayManage), validate(params), checkRate(params.RateLimit)); err != nil {
		return view, false, err
	}
	if params.DryRun {
		view, err = s.dryRun(ctx, c, params)
		return view, false, err
	}
	key, err := idempotency(c, "change", idempotencyKey, "start replay", params)
	if err != nil {
		return view, false, err
	}
	var replay *domain.Replay
	err = s.transact(ctx, c, func(tx *projections.Tx) (err error) {
		replay, repeated, err = projections.Once(tx, key, func() (*domain.Replay, error) {
			replay, err := s.planReplay(c, params)
			if err == nil {
				replay.ID, replay.Status = domain.NewID(domain.ReplayPrefix), domain.ReplayRunning
				tx.Put(replay, c.did("started", map[string]any{
					"since": domain.FormatTime(replay.Since), "endpoint": domain.OrNull(replay.Endpoint), "only": replay.Only,
				}))
			}
			return replay, err
		})
		return err
	})
	if err != nil {
		return view, false, err
	}
	// Most replays fit in one page, and then the answer has their whole total. The chores do the rest, or this too.
	pageCtx, cancel := context.WithTimeout(ctx, firstPageWait)
	defer cancel()
	_, _ = s.Ledger.QueueReplay(pageCtx, replay, projections.ReplayPlace{})
	view, err = s.GetReplay(ctx, c, replay.ID)
	return view, repeated, err
}

func (s *Service) dryRun(ctx context.Context, c Caller, params ReplayParams) (Replay, error) {
	if err := s.Ledger.Sync(ctx); err != nil {
		return Replay{}, err
	}
	replay, err := s.planReplay(c, params)
	if err != nil {
		return Replay{}, err
	}
	replay.Number = max(s.Ledger.Position()+1, s.Ledger.Store.Now())
	total, err := s.Ledger.CountReplay(ctx, replay)
	view := replayView(replay, domain.Tally{Total: total})
	view.BeforeFilters = slices.ContainsFunc(replay.Targets, func(number domain.Position) bool { return s.directory().Endpoint(number).Filter != "" })
	return view, err
}

func (s *Service) planReplay(c Caller, params ReplayParams) (replay *domain.Replay, err error) {
	replay = &domain.Replay{
		Meta: domain.Meta{Scope: c.Scope}, Endpoint: params.Endpoint, Only: cmp.Or(params.Only, domain.OnlyUnacknowledged),
		IncludeEarlier: params.IncludeEarlier, RateLimit: params.RateLimit,
	}
	if params.Since == "" {
		return nil, domain.InvalidParam("since", "is required")
	}
	if replay.Since, replay.Until, err = parseRange(string(params.Since), string(params.Until)); err != nil {
		return nil, err
	}
	if replay.Types, err = domain.ParsePatterns("types", params.Types); err != nil {
		return nil, err
	}
	if params.Endpoint != "" {
		endpoint, err := find[*domain.Endpoint](s, c, params.Endpoint)
		if err != nil {
			return nil, domain.Within("endpoint", err)
		}
		replay.Targets = []domain.Position{endpoint.Number}
		return replay, checkGathers(endpoint)
	}
	for _, endpoint := range s.endpointsOf(c.Scope) {
		if endpoint.Gathers() {
			replay.Targets = append(replay.Targets, endpoint.Number)
		} else {
			replay.Skipped = append(replay.Skipped, endpoint.ID)
		}
	}
	return replay, nil
}

// GetReplay fetches a replay with its progress.
func (s *Service) GetReplay(ctx context.Context, c Caller, id string) (Replay, error) {
	replay, err := get[*domain.Replay](ctx, s, c, id)
	if err != nil {
		return Replay{}, err
	}
	list, err := s.viewReplays(ctx, false, replay)
	return list.Data[0], err
}

// ListReplays returns a page of replays.
func (s *Service) ListReplays(ctx context.Context, c Caller, params PageParams) (List[Replay], error) {
	replays, more, err := listObjects[*domain.Replay](ctx, s, c, domain.MayRead, params)
	if err != nil {
		return List[Replay]{}, err
	}
	return s.viewReplays(ctx, more, replays...)
}

// CancelReplay stops a replay. None of its attempts start after it returns.
func (s *Service) CancelReplay(ctx context.Context, c Caller, id string) (Replay, error) {
	var replay *domain.Replay
	err := s.change(ctx, c, domain.MayManage, func(tx *projections.Tx) (err error) {
		switch replay, err = find[*domain.Replay](s, c, id); {
		case err != nil:
		case replay.Status == domain.ReplayCompleted:
			err = domain.Refuse(domain.Conflict, "not_running", "", "this replay has already completed")
		case replay.Status == domain.ReplayRunning:
			tx.CancelReplay(*replay, c.did("canceled", nil))
		}
		return err
	})
	if err != nil {
		return Replay{}, err
	}
	s.settle(ctx, store.Column(replay.Targets, s.directory().Endpoint)...)
	return s.GetReplay(ctx, c, id)
}
