package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humamux"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// route describes an operation.
type route struct {
	pattern    string // "GET /v1/events"
	id         string
	tag        string
	summary    string
	permission domain.Permission
	status     int // the default is 200
}

func (r route) operation() huma.Operation {
	method, path, _ := strings.Cut(r.pattern, " ")
	return huma.Operation{
		Method: method, Path: path, OperationID: r.id, Tags: []string{r.tag}, Summary: r.summary, DefaultStatus: r.status,
		Description: r.summary + ". Roles: " + r.permission.Holders() + ".",
		Parameters: []*huma.Param{
			{Name: orgHeader, In: "header", Description: "The org, for a key that spans orgs.", Schema: &huma.Schema{Type: huma.TypeString}},
			{Name: modeHeader, In: "header", Description: "The mode, for the root key.", Schema: &huma.Schema{Type: huma.TypeString, Enum: []any{domain.Test, domain.Live}}},
		},
		BodyReadTimeout: -1, // the body has been read by then
		MaxBodyBytes:    -1,
	}
}

// ByID is the part of an input that names an object. huma reads only exported embedded structs.
type ByID struct {
	ID string `path:"id"`
}

// WithKey is the part of an input that makes a request safe to repeat.
type WithKey struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"For 24 hours, a repeat with this key gets the first answer."`
}

type onID[Params any] struct {
	ByID
	Body Params
}

type once[Params any] struct {
	WithKey
	Body Params
}

// answer is a response.
type answer[Body any] struct {
	Status   int
	Replayed string `header:"Idempotent-Replayed" doc:"true if an Idempotency-Key answered."`
	Body     Body
}

// maxBodyBytes limits every request but those that publish.
const maxBodyBytes = 1 << 20

// call is one request's state, which huma carries to the handler in the context.
type call struct {
	caller  service.Caller
	w       http.ResponseWriter
	release func() // gives back the body's share of the budget early
}

type callKey struct{}

// handle adds a route whose answer is its body alone.
func handle[In, Body any](a *API, r route, handler func(context.Context, service.Caller, *In) (Body, error)) {
	type plain struct{ Body Body }
	register(a, r, func(ctx context.Context, c service.Caller, in *In) (*plain, error) {
		body, err := handler(ctx, c, in)
		return &plain{body}, err
	})
}

// handleOnce adds a route that takes an Idempotency-Key.
func handleOnce[In, Body any](a *API, r route, handler func(context.Context, service.Caller, *In) (Body, bool, error)) {
	register(a, r, func(ctx context.Context, c service.Caller, in *In) (*answer[Body], error) {
		body, repeated, err := handler(ctx, c, in)
		return newAnswer(r.status, body, repeated), err
	})
}

func newAnswer[Body any](status int, body Body, repeated bool) *answer[Body] {
	out := &answer[Body]{Status: status, Body: body}
	if repeated {
		out.Replayed = "true"
	}
	return out
}

func register[In, Out any](a *API, r route, handler func(context.Context, service.Caller, *In) (*Out, error)) {
	operation := r.operation()
	operation.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		request, w := humamux.Unwrap(ctx)
		in, err := a.admit(w, request, r.permission, a.managing, maxBodyBytes)
		defer in.hold.release()
		if err == nil {
			err = normalize(request, in.body)
		}
		if err != nil {
			a.refuse(w, err)
			return
		}
		next(huma.WithValue(ctx, callKey{}, call{in.caller, w, in.hold.release}))
	}}
	huma.Register(a.huma, operation, func(ctx context.Context, in *In) (*Out, error) {
		c := ctx.Value(callKey{}).(call)
		out, err := handler(ctx, c.caller, in)
		if err != nil {
			return nil, a.problemFor(c.w, err).sign(c.w)
		}
		return out, nil
	})
}

// normalize hands huma the request as people mean it: JSON whatever its
// Content-Type, no body for an empty object, and types given several times as one list.
func normalize(r *http.Request, body []byte) error {
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}")
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.Header.Set("Content-Type", jsonType)

	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return domain.Refuse(domain.Malformed, "invalid_query", "", "the query string is not valid: %v", err)
	}
	for name, values := range query {
		if len(values) > 1 && name != "types" {
			return domain.InvalidParam(domain.Excerpt(name, domain.MaxNameBytes), "is given more than once")
		}
		query.Set(name, strings.Join(values, ","))
	}
	r.URL.RawQuery = query.Encode()
	return decode(body, new(any)) // huma would not say where a body fails to parse
}
