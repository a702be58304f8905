package rig

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// A stored history is spread over the days that retention keeps.
const historyDays = 28

// RareType is the type of one stored event in RareEvery. That event's delivery failed.
const (
	RareType  = "audit.exported"
	RareEvery = 500_000
)

// storeDay writes one day of the log as Hooklog would have: small events, each with one attempt at the org's first endpoint.
const storeDay = `
	WITH endpoint AS (
		SELECT number FROM hooklog.objects WHERE kind = 'webhook_endpoint' AND id = $2
	), made AS MATERIALIZED (
		SELECT n, $3::bigint + (n - $4) * $6::bigint AS position, n % $7 = 1 AS rare FROM generate_series($4::bigint, $5::bigint) AS n
	), named AS (
		SELECT *, concat('evt_0', to_hex(position), '000000000000') AS id,
		       CASE WHEN rare THEN $8 ELSE concat('invoice.kind', n % 20) END AS type
		FROM made
	), events AS (
		INSERT INTO hooklog.events (position, sequence, created_at, about, size, id, org, mode, type, request_id, resource_id, endpoints, body)
		SELECT position, n, hooklog.time_of(position), 0, length(body), id, $1, 'test', type, concat('req_', position), concat('in_', n),
		       ARRAY[number], body
		FROM named, endpoint, convert_to(format(
			'{"id":"%s","object":"event","type":"%s","version":"1","created_at":%s,"livemode":false,"org":"%s","sequence":%s,"request_id":"req_%s","resource_url":null,"data":{"object":{"id":"in_%s"}}}',
			id, type, to_json(hooklog.time_of(position)), $1::text, n, position, n), 'UTF8') AS body
	), dead AS (
		INSERT INTO hooklog.dead_letters (endpoint, event, round, failed, org, mode, reason, detail)
		SELECT number, position, position, position + 1, $1, 'test', 'client_error', '' FROM made, endpoint WHERE rare
	)
	INSERT INTO hooklog.attempts (position, event, endpoint, round, at, duration, number, response_status, org, mode, trigger, url, failure)
	SELECT position + 1, position, number, position, hooklog.time_of(position), '20 ms', 1, CASE WHEN rare THEN 400 ELSE 200 END,
	       $1, 'test', 'first', 'https://example.com/hooks', CASE WHEN rare THEN '{"reason": "client_error"}'::jsonb END
	FROM made, endpoint`

// StoreHistory writes an org's past straight into the log, which takes a
// fraction of the time that publishing and delivering it would. The org must
// have an endpoint and no events.
func (r *Rig) StoreHistory(ctx context.Context, org *Org, events int) error {
	const day = int64(86_400_000_000)
	var today int64
	if err := r.DB.QueryRow(ctx, `SELECT hooklog.clock() / $1 * $1`, day).Scan(&today); err != nil {
		return err
	}
	var owner string
	if err := r.DB.QueryRow(ctx, `SELECT nspowner::regrole::text FROM pg_namespace WHERE nspname = 'hooklog'`).Scan(&owner); err != nil {
		return err
	}
	for back := range int64(historyDays) {
		for _, table := range []string{"events", "duplicates", "attempts", "steps"} {
			sql := fmt.Sprintf(`SET LOCAL ROLE %s; CALL hooklog.add_partition('%s', %d)`, owner, table, today-(back+1)*day)
			if _, err := r.DB.Exec(ctx, sql); err != nil {
				return fmt.Errorf("add a partition: %w", err)
			}
		}
	}

	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	each := int64(events+historyDays-1) / historyDays
	for i := range int64(historyDays) {
		group.Go(func() error {
			_, err := r.DB.Exec(groupCtx, storeDay, org.name, org.endpointIDs[0], today-(historyDays-i)*day,
				i*each+1, (i+1)*each, day/each, RareEvery, RareType)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("store the history: %w", err)
	}
	return r.Tidy(ctx)
}

// Tidy does now what autovacuum and the checkpointer would do after a bulk load.
func (r *Rig) Tidy(ctx context.Context) error {
	for _, sql := range []string{`VACUUM ANALYZE`, `CHECKPOINT`} {
		if _, err := r.DB.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// EndpointID is the id of the org's first endpoint.
func (o *Org) EndpointID() string { return o.endpointIDs[0] }
