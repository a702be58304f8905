package filter

import (
	"bytes"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"cel.dev/cel-go/cel"

	"github.com/hooklog/hooklog/domain"
)

// declarations are the members of the event, as a receiver sees it.
func declarations() []cel.EnvOption {
	return []cel.EnvOption{
		cel.Variable("id", cel.StringType),
		cel.Variable("type", cel.StringType),
		cel.Variable("version", cel.StringType),
		cel.Variable("created_at", cel.TimestampType),
		cel.Variable("livemode", cel.BoolType),
		cel.Variable("org", cel.StringType),
		cel.Variable("sequence", cel.IntType),
		cel.Variable("request_id", cel.DynType), // or null
		cel.Variable("resource_url", cel.DynType),
		cel.Variable("data", cel.MapType(cel.StringType, cel.DynType)),
	}
}

// variables parses the body only if the filter asks for something that is nowhere else.
func variables(event *domain.Event, meter *meter) map[string]any {
	envelope := sync.OnceValue(func() (members map[string]any) {
		decoder := json.NewDecoder(bytes.NewReader(event.Body))
		decoder.UseNumber()
		_ = decoder.Decode(&members) // it was checked on publishing
		return members
	})
	member := func(name string) func() any {
		return func() any {
			defer meter.excuse(time.Now()) // a large event is no fault of the filter
			return withNumbers(envelope()[name])
		}
	}
	return map[string]any{
		"id": event.ID, "type": event.Type, "created_at": event.CreatedAt, "livemode": event.Livemode(),
		"org": event.Org, "sequence": event.Sequence,
		"version": member("version"), "request_id": member("request_id"), "resource_url": member("resource_url"), "data": member("data"),
	}
}

// withNumbers makes every number an integer if it fits in 64 bits, so that ids past 2^53 compare exactly.
func withNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = withNumbers(member)
		}
	case []any:
		for i, element := range value {
			value[i] = withNumbers(element)
		}
	case json.Number:
		if signed, err := value.Int64(); err == nil {
			return signed
		}
		if unsigned, err := strconv.ParseUint(value.String(), 10, 64); err == nil {
			return unsigned
		}
		double, _ := value.Float64() // infinite if out of range, which still compares rightly
		return double
	}
	return value
}
