package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

func (a *API) replayRoutes() {
	register(a, route{"POST /v1/replays", "startReplay", "Replays", "Send a time range again", domain.MayManage, http.StatusAccepted},
		func(ctx context.Context, c service.Caller, in *once[service.ReplayParams]) (*answer[service.Replay], error) {
			if in.Body.DryRun { // it takes as long as its range needs, and ends if the client leaves
				response := http.NewResponseController(ctx.Value(callKey{}).(call).w)
				_ = response.SetWriteDeadline(time.Time{})
				defer func() { _ = response.SetWriteDeadline(time.Now().Add(time.Minute)) }()
			}
			replay, repeated, err := a.service.StartReplay(ctx, c, in.Body, in.IdempotencyKey)
			if replay.DryRun {
				return newAnswer(http.StatusOK, replay, false), err
			}
			return newAnswer(http.StatusAccepted, replay, repeated), err
		})
	responses := a.huma.OpenAPI().Paths["/v1/replays"].Post.Responses
	responses["200"] = &huma.Response{Description: "A dry run", Content: responses["202"].Content}

	handle(a, route{"GET /v1/replays", "listReplays", "Replays", "List replays", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *service.PageParams) (service.List[service.Replay], error) {
			return a.service.ListReplays(ctx, c, *in)
		})
	handle(a, route{"GET /v1/replays/{id}", "getReplay", "Replays", "Fetch a replay with its progress", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Replay, error) {
			return a.service.GetReplay(ctx, c, in.ID)
		})
	handle(a, route{"POST /v1/replays/{id}/cancel", "cancelReplay", "Replays", "Cancel a replay", domain.MayManage, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Replay, error) {
			return a.service.CancelReplay(ctx, c, in.ID)
		})
}
