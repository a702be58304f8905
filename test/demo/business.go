package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"time"
)

// eventTypes are those of a made-up billing product.
var eventTypes = []struct{ name, idPrefix, status, description string }{
	{"invoice.created", "in", "open", "An invoice was drawn up."},
	{"invoice.paid", "in", "paid", "An invoice was paid in full."},
	{"invoice.payment_failed", "in", "open", "An attempt to pay an invoice was declined."},
	{"order.placed", "ord", "placed", "A customer placed an order."},
	{"order.shipped", "ord", "shipped", "An order left the warehouse."},
	{"subscription.renewed", "sub", "active", "A subscription began a new period."},
}

func randomData(idPrefix, status string) object {
	return object{
		"id": fmt.Sprintf("%s_%06d", idPrefix, rand.N(1_000_000)), "customer": fmt.Sprintf("cus_%04d", rand.N(500)), "status": status,
		"amount": 100 * (5 + rand.N(200)), "currency": "eur", "lines": []object{{"sku": "seat", "quantity": 1 + rand.N(9)}},
	}
}

// populate fills the catalog, sets up three orgs, and returns a link to the first one's portal.
func populate(ctx context.Context, api client, receivers string) (portal string, err error) {
	call := func(org, method, path string, body object) (got answer) {
		if err == nil {
			got, err = api.call(ctx, org, method, path, body)
		}
		return got
	}
	for _, t := range eventTypes {
		entry := object{"description": t.description, "example": randomData(t.idPrefix, t.status), "change_note": "The first version."}
		call("", http.MethodPut, "/v1/event_types/"+t.name, entry)
		if t.idPrefix == "in" {
			entry["version"], entry["change_note"] = "2", "Amounts are now in cents."
			entry["schema"] = object{"type": "object", "required": []string{"id", "amount"}}
			call("", http.MethodPut, "/v1/event_types/"+t.name, entry)
		}
	}
	for org, name := range map[string]string{"acme": "Acme, Inc.", "northwind": "Northwind Traders", "newco": "Newco (nothing set up)"} {
		call(org, http.MethodPut, "/v1/orgs/"+org, object{"name": name})
	}
	endpoint := func(org, path, description string, fields object) {
		fields["url"], fields["description"] = receivers+path, description
		call(org, http.MethodPost, "/v1/webhook_endpoints", fields)
	}
	endpoint("acme", "/legacy", "The old storefront", object{"enabled_events": []string{"order.placed"}})
	endpoint("acme", "/crm", "Keeps the CRM in step", object{"enabled_events": []string{"subscription.*"}})
	endpoint("acme", "/warehouse", "Picks and packs, slowly", object{"enabled_events": []string{"order.shipped"}, "ordered": true})
	endpoint("acme", "/analytics", "Large invoices only", object{"enabled_events": []string{"invoice.*"}, "filter": "data.object.amount > 5000"})
	endpoint("acme", "/billing", "The main application", object{})
	endpoint("northwind", "/billing", "Accounts", object{"signing": "ed25519"})
	call("acme", http.MethodPost, "/v1/keys", object{"org": "acme", "mode": "test", "role": "admin", "name": "Acme's own scripts"})

	for range 10 {
		for _, t := range eventTypes {
			call("acme", http.MethodPost, "/v1/events", object{"type": t.name, "data": randomData(t.idPrefix, t.status)})
		}
	}
	call("acme", http.MethodPost, "/v1/replays", object{"since": time.Now().Add(-time.Hour).Unix(), "types": []string{"invoice.*"}, "only": "all", "rate_limit": 0.5})
	link := call("acme", http.MethodPost, "/v1/portal_links", object{"role": "admin", "actor": "demo customer"})
	return link.URL, err
}

// publishSteadily sends a few events a second, in slow waves, until ctx ends.
func publishSteadily(ctx context.Context, api client) error {
	for start := time.Now(); ; {
		perSecond := 2.5 + math.Sin(time.Since(start).Minutes()/3)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Duration(rand.ExpFloat64() / perSecond * float64(time.Second))):
		}
		org, t := []string{"acme", "acme", "northwind"}[rand.N(3)], eventTypes[rand.N(len(eventTypes))]
		if _, err := api.call(ctx, org, http.MethodPost, "/v1/events", object{"type": t.name, "data": randomData(t.idPrefix, t.status)}); err != nil {
			return err
		}
	}
}
