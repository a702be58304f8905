package domain

import "encoding/json"

// BuiltinTypes are the catalog entries of the events that Hooklog itself sends.
var BuiltinTypes = []*EventType{
	builtin(PingType, "A test event that names no type from the catalog.", map[string]string{"message": "Hello from Hooklog"}),
	endpointBuiltin(EndpointDisabledType, "An endpoint was disabled: by hand, by a 410, or by sustained failure.", Disabled, DisabledFailing),
	endpointBuiltin(EndpointEnabledType, "A disabled endpoint was enabled again.", Enabled, ""),
	endpointBuiltin(CircuitOpenedType, "An endpoint failed many times in a row, and now gets only probes.", Enabled, ""),
	endpointBuiltin(CircuitClosedType, "An endpoint answered again, and is getting its backlog.", Enabled, ""),
	builtin(DeliveryFailedType, "A delivery was dead-lettered after an attempt.", DeliveryReport{
		ID: "whdel_0001k4nzq8b3c00001k4nzp2r7", Object: KindDelivery, Event: "evt_01h455vb4pex5vsknk084sn02q", EventType: "invoice.paid",
		Endpoint: exampleEndpointID, FailureReason: ReasonExhausted, AttemptCount: 29, LastResponseStatus: new(503),
	}),
	builtin(ReplayCompletedType, "Every delivery of a replay has succeeded or failed.", ReplayReport{
		ID: "rpl_01h455vb4pex5vsknk084sn02q", Object: KindReplay, Total: 120, Succeeded: 119, Failed: 1,
	}),
}

const exampleEndpointID = "whep_01h455vb4pex5vsknk084sn02q"

func endpointBuiltin(name, description string, status EndpointStatus, reason string) *EventType {
	endpoint := &Endpoint{
		Meta: Meta{ID: exampleEndpointID, Scope: Scope{"acme", Live}},
		URL:  "https://example.com/hooks", Status: status, DisabledReason: reason,
	}
	var incident Incident
	if name == EndpointDisabledType || name == CircuitOpenedType {
		incident = Incident{FailingSince: 1798902245000000, ResponseStatus: 503}
	}
	return builtin(name, description, NewEndpointReport(name, endpoint, incident))
}

func builtin(name, description string, example any) *EventType {
	text, _ := json.Marshal(example) // of plain values
	return &EventType{Meta: Meta{ID: name}, Description: description, Versions: []EventTypeVersion{{Version: "1", Example: string(text)}}}
}

// Builtin finds one of BuiltinTypes, or nil.
func Builtin(name string) *EventType {
	for _, entry := range BuiltinTypes {
		if entry.ID == name {
			return entry
		}
	}
	return nil
}
