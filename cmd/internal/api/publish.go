package api

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// envelopeAllowance is the room in a request for the fields besides data.
const envelopeAllowance = 32 << 10

func (a *API) publishRoutes() {
	handlePublish(a, route{"POST /v1/events", "publishEvent", "Events", "Publish an event", domain.MayPublish, http.StatusCreated},
		int64(a.service.MaxEventBytes)+envelopeAllowance, a.service.Publish)
	handlePublish(a, route{"POST /v1/events/batch", "publishBatch", "Events", "Publish up to 1,000 events, all or none", domain.MayPublish, http.StatusCreated},
		domain.MaxBatchBytes, a.service.PublishBatch)
}

// handlePublish describes a route as huma would, but reads its body itself:
// huma's validation would first build a map of the whole payload.
func handlePublish[Params, Result any](a *API, r route, limit int64,
	publish func(context.Context, service.Caller, Params, string) (Result, bool, error),
) {
	operation := r.operation()
	describePublish(a.huma.OpenAPI(), &operation, reflect.TypeFor[Params](), reflect.TypeFor[Result]())

	a.Router.Methods(operation.Method).Path(operation.Path).HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		in, err := a.admit(w, request, r.permission, a.publishing, limit)
		defer in.hold.release()
		var params Params
		if err == nil {
			err = cmp.Or(refuseQuery(request), decode(in.body, &params))
		}
		if err != nil {
			a.refuse(w, err)
			return
		}
		result, repeated, err := publish(request.Context(), in.caller, params, request.Header.Get("Idempotency-Key"))
		if err != nil {
			a.refuse(w, err)
			return
		}
		if repeated {
			w.Header().Set("Idempotent-Replayed", "true")
		}
		w.Header().Set("Content-Type", jsonType)
		if event, single := any(result).(service.Event); single { // already serialised
			w.Header().Set("Content-Length", strconv.Itoa(len(event)))
			w.WriteHeader(r.status)
			_, _ = w.Write(event)
			return
		}
		w.WriteHeader(r.status)
		_ = encode(w, result)
	})
}

// refuseQuery keeps ?idempotency_key=… and the like from being silently ignored.
func refuseQuery(r *http.Request) error {
	if r.URL.RawQuery == "" {
		return nil
	}
	name, _, _ := strings.Cut(r.URL.RawQuery, "=")
	return service.UnknownParam(domain.Excerpt(name, domain.MaxNameBytes))
}

func describePublish(document *huma.OpenAPI, operation *huma.Operation, params, result reflect.Type) {
	operation.Parameters = append(operation.Parameters, &huma.Param{
		Name: "Idempotency-Key", In: "header", Schema: &huma.Schema{Type: huma.TypeString},
		Description: reflect.TypeFor[WithKey]().Field(0).Tag.Get("doc"),
	})
	operation.RequestBody = &huma.RequestBody{Content: describeContent(document, jsonType, params)}
	operation.Responses = map[string]*huma.Response{"201": {Description: "Committed", Content: describeContent(document, jsonType, result)}}
	document.AddOperation(operation)
}
