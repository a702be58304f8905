package service

import (
	"errors"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// Refusal is what a caller may be told of an error, or nil if it is internal.
func Refusal(err error) *domain.Error {
	if refusal, ok := errors.AsType[*domain.Error](err); ok {
		return refusal
	}
	if store.IsUnavailable(err) {
		return domain.Refuse(domain.Unavailable, "database_unavailable", "",
			"the database cannot be reached or written to: try again, with the same Idempotency-Key in case the request went through")
	}
	return nil
}
