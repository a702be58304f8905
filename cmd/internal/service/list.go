package service

import (
	"cmp"
	"context"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// List is one page of a list.
type List[T any] struct {
	Object  string `json:"object" enum:"list"`
	Data    []T    `json:"data" nullable:"false"`
	HasMore bool   `json:"has_more"`
}

func newList[Row, T any](rows []Row, more bool, view func(Row) T) List[T] {
	return List[T]{Object: "list", Data: store.Column(rows, view), HasMore: more}
}

// PageParams ask for a page.
type PageParams struct {
	Limit         int    `query:"limit" minimum:"1" maximum:"1000" default:"20" doc:"How many to return."`
	StartingAfter string `query:"starting_after" doc:"The id of the last item of the previous page."`
	Order         string `query:"order" enum:"desc,asc" default:"desc" doc:"desc is newest first."`
}

func (p PageParams) page() projections.Page {
	return projections.Page{Limit: min(cmp.Or(max(p.Limit, 0), 20), domain.MaxPageSize), Ascending: p.Order == "asc"}
}

// listObjects pages through one kind of object within the caller's scope.
func listObjects[T domain.Object](ctx context.Context, s *Service, c Caller, permission domain.Permission, params PageParams) ([]T, bool, error) {
	if err := s.beginRead(ctx, c, permission); err != nil {
		return nil, false, err
	}
	var beyond domain.Position
	if params.StartingAfter != "" {
		last, err := findEvenDeleted[T](s, c, params.StartingAfter)
		if err != nil {
			return nil, false, domain.Within("starting_after", err)
		}
		beyond = last.Base().Number
	}
	return projections.ListObjects[T](ctx, s.reads(), c.Scope, beyond, params.page())
}

// Deleted answers a DELETE.
type Deleted struct {
	ID      string      `json:"id"`
	Object  domain.Kind `json:"object"`
	Deleted bool        `json:"deleted"`
}

func deleted(kind domain.Kind, id string) Deleted { return Deleted{id, kind, true} }

func timeOf(p domain.Position) string { return domain.FormatTime(p.Time()) }
