package api

import (
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"
)

// requestExamples are bodies that work as they stand, by operation.
var requestExamples = map[string]string{
	"publishEvent":     `{"type": "invoice.paid", "data": {"id": "in_1", "amount": 4200}}`,
	"publishBatch":     `{"events": [{"type": "invoice.paid", "data": {"id": "in_1", "amount": 4200}, "idempotency_key": "in_1-paid"}]}`,
	"replayEvent":      `{}`,
	"createEndpoint":   `{"url": "https://example.com/hooks", "enabled_events": ["invoice.*"], "headers": {"X-Team": "billing"}}`,
	"updateEndpoint":   `{"status": "paused"}`,
	"rollSecret":       `{"overlap_hours": 24}`,
	"testEndpoint":     `{"type": "invoice.paid"}`,
	"startReplay":      `{"since": "2026-01-02T15:00:00Z", "types": ["invoice.*"]}`,
	"putOrg":           `{"name": "Acme, Inc.", "admin_emails": ["ops@example.com"]}`,
	"createKey":        `{"org": "acme", "mode": "test", "role": "admin", "name": "Acme's integration"}`,
	"createPortalLink": `{"role": "member", "actor": "user_42"}`,
	"tryFilter":        `{"filter": "data.object.amount > 1000", "types": ["invoice.*"]}`,
	"putEventType": `{"description": "An invoice was paid in full.", "version": "1", "example": {"id": "in_1", "amount": 4200},
		"schema": {"type": "object", "required": ["id", "amount"], "properties": {"id": {"type": "string"}, "amount": {"type": "integer"}}}}`,
}

// describeBody gives an operation's body its example, and marks it optional if every field is.
func describeBody(document *huma.OpenAPI, operation *huma.Operation) {
	if operation.RequestBody == nil {
		return
	}
	content := operation.RequestBody.Content[jsonType]
	if example, ok := requestExamples[operation.OperationID]; ok {
		content.Example = json.RawMessage(example)
	}
	operation.RequestBody.Required = len(document.Components.Schemas.SchemaFromRef(content.Schema.Ref).Required) > 0
}
