-- Read-only views for reporting. They run with their owner's rights, so a role
-- that reads them needs none in schema hooklog.

-- +goose Up

CREATE SCHEMA hooklog_report;
COMMENT ON SCHEMA hooklog_report IS 'Read-only views of Hooklog''s log, with no secrets. Filter on day to read only those days.';

-- A position as the 13 characters that it takes in an id.
CREATE FUNCTION hooklog.base32(p bigint) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (SELECT string_agg(substr('0123456789abcdefghjkmnpqrstvwxyz', (p >> shift & 31)::integer + 1, 1), '' ORDER BY shift DESC)
        FROM generate_series(0, 60, 5) AS shift);

CREATE FUNCTION hooklog.delivery_id(event bigint, endpoint bigint) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 'whdel_' || hooklog.base32(event) || hooklog.base32(endpoint);

CREATE FUNCTION hooklog.milliseconds(duration interval) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN round(extract(epoch FROM duration) * 1000);

-- Events are valid UTF-8, but a database in another encoding has no place for every character.
CREATE FUNCTION hooklog.event_text(bytes bytea) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE getdatabaseencoding() WHEN 'UTF8' THEN convert_from(bytes, 'UTF8') ELSE encode(bytes, 'escape') END;

-- A member of the envelope, from before the two that may hold escapes on which Postgres's JSON functions raise.
CREATE FUNCTION hooklog.envelope_member(body bytea, member text) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN (split_part(hooklog.event_text(substr(body, 1, position(',"data":{"object":' IN body) - 1)), ',"schema_error":', 1) || '}')::json ->> member;

-- The log is partitioned by position, which no filter on a time can prune. So
-- the views go through it day by day: a filter on day picks the days, and each
-- day's range of positions picks its partition as the query runs. ORDER BY a
-- constant costs nothing, and keeps the planner from merging the subquery into a
-- join over every partition.
CREATE VIEW hooklog.events_by_day AS
SELECT d.day, e.position, e.id, e.org, m.mode, e.type, e.sequence, e.created_at, e.request_id, e.resource_id, e.body,
       -- An erasure holds from its change, though a large org's rows are rewritten later.
       EXISTS (SELECT FROM hooklog.objects o
               WHERE o.kind = 'erasure' AND o.id IN (e.id, 'org/' || e.org) AND o.number > e.position) AS erased
FROM hooklog.days('events') d, (VALUES ('test'), ('live')) AS m (mode), -- an org's index starts with the mode
LATERAL (SELECT position, id, org, type, sequence, created_at, request_id, resource_id, body
         FROM hooklog.events
         WHERE mode = m.mode AND position >= d.starts AND position < d.ends
           AND position + 0 >= d.starts AND position + 0 < d.ends -- or an org's index would seem dearer than the whole day
         ORDER BY d.day) e;

CREATE VIEW hooklog.endpoints AS
SELECT number, id, org, mode, deleted, state FROM hooklog.objects WHERE kind = 'webhook_endpoint';

CREATE VIEW hooklog.attempt_summaries AS
SELECT event, endpoint, count(*), min(at) FILTER (WHERE failure IS NULL) AS acknowledged_at, max(at) AS last_attempt_at,
       nullif((array_agg(response_status ORDER BY position DESC))[1], 0) AS last_response_status
FROM hooklog.attempts GROUP BY event, endpoint;

CREATE VIEW hooklog_report.events AS
SELECT id, org, mode = 'live' AS livemode, type, hooklog.envelope_member(body, 'version') AS version, sequence, created_at, day,
       nullif(request_id, '') AS request_id,
       CASE WHEN NOT erased THEN nullif(resource_id, '') END AS resource_id,
       hooklog.envelope_member(body, 'resource_url') AS resource_url,
       erased,
       CASE WHEN NOT erased THEN left(hooklog.event_text(substr(body, position(',"data":{"object":' IN body) + 18)), -2) END AS data
FROM hooklog.events_by_day;

CREATE VIEW hooklog_report.endpoints AS
SELECT ep.id, ep.org, ep.mode = 'live' AS livemode, state->>'url' AS url, coalesce(state->>'description', '') AS description,
       ARRAY(SELECT jsonb_array_elements_text(state->'enabled_events')) AS enabled_events,
       state->>'status' AS status, state->>'disabled_reason' AS disabled_reason, deleted,
       hooklog.time_of(f.failing_since) AS failing_since,
       CASE WHEN state ? 'circuit_open' THEN 'open' ELSE 'closed' END AS circuit,
       state->>'managed_by' AS managed_by, state ? 'retry_client_errors' AS retry_client_errors,
       (state->'max_concurrency')::integer AS max_concurrency, (state->'rate_limit')::float8 AS rate_limit,
       state ? 'ordered' AS ordered, state->>'filter' AS filter, state->>'payload_format' AS payload_format,
       state->>'signing' AS signing, hooklog.time_of(number) AS created_at
FROM hooklog.endpoints ep
LEFT JOIN hooklog.failing_endpoints f
       ON f.endpoint = number AND NOT deleted AND f.failing_since >= coalesce((state->'health_from')::bigint, 0);

-- A delivery has no table: it is a pair that is on the schedule, is a dead letter or was acknowledged.
CREATE VIEW hooklog_report.deliveries AS
SELECT hooklog.delivery_id(e.position, ep.number) AS id, e.org, e.mode = 'live' AS livemode,
       e.id AS event, e.type AS event_type, ep.id AS endpoint,
       CASE WHEN s.event IS NOT NULL THEN 'pending' WHEN dead.event IS NOT NULL THEN 'failed' ELSE 'succeeded' END AS status,
       coalesce(a.count, 0) AS attempt_count, a.acknowledged_at,
       CASE WHEN s.event IS NOT NULL THEN hooklog.time_of(greatest(s.due, s.event)) END AS next_attempt_at,
       a.last_attempt_at, a.last_response_status,
       dead.reason AS failure_reason, nullif(dead.detail, '') AS failure_detail,
       hooklog.time_of(dead.failed) AS failed_at, e.created_at, e.day
FROM hooklog.events_by_day e
JOIN hooklog.endpoints ep USING (org, mode)
LEFT JOIN LATERAL (SELECT * FROM hooklog.schedule WHERE (event, endpoint) = (e.position, ep.number) LIMIT 1) s ON true
LEFT JOIN LATERAL (SELECT * FROM hooklog.dead_letters WHERE (event, endpoint) = (e.position, ep.number) LIMIT 1) dead ON true
LEFT JOIN LATERAL (SELECT * FROM hooklog.attempt_summaries WHERE (event, endpoint) = (e.position, ep.number) LIMIT 1) a ON true
WHERE s.event IS NOT NULL OR dead.event IS NOT NULL OR a.acknowledged_at IS NOT NULL;

-- It starts from its own table, so that a few dead letters among many events cost little.
CREATE VIEW hooklog_report.dead_letters AS
SELECT hooklog.delivery_id(dead.event, dead.endpoint) AS id, dead.org, dead.mode = 'live' AS livemode,
       e.id AS event, e.type AS event_type, ep.id AS endpoint,
       coalesce(a.count, 0) AS attempt_count, a.acknowledged_at, a.last_attempt_at, a.last_response_status,
       dead.reason AS failure_reason, nullif(dead.detail, '') AS failure_detail, hooklog.time_of(dead.failed) AS failed_at, e.created_at, d.day
FROM hooklog.days('events') d,
LATERAL (SELECT * FROM hooklog.dead_letters WHERE event >= d.starts AND event < d.ends ORDER BY d.day) dead
JOIN hooklog.endpoints ep ON ep.number = dead.endpoint,
LATERAL (SELECT id, type, created_at FROM hooklog.events WHERE position = dead.event LIMIT 1) e
LEFT JOIN LATERAL (SELECT * FROM hooklog.attempt_summaries WHERE (event, endpoint) = (dead.event, dead.endpoint) LIMIT 1) a ON true;

-- The join to events also leaves out what a prune under way has yet to delete.
CREATE VIEW hooklog_report.attempts AS
SELECT hooklog.delivery_id(a.event, a.endpoint) AS delivery, a.org, a.mode = 'live' AS livemode,
       e.id AS event, e.type AS event_type, ep.id AS endpoint, a.number, a.at, d.day, a.url, a.trigger,
       CASE WHEN a.failure IS NULL THEN 'succeeded' ELSE 'failed' END AS status,
       nullif(a.response_status, 0) AS response_status,
       CASE WHEN NOT EXISTS (SELECT FROM hooklog.objects o
                             WHERE o.kind = 'erasure' AND o.id IN (e.id, 'org/' || a.org) AND o.number > a.event)
            THEN encode(a.response_body, 'escape') END AS response_body,
       hooklog.milliseconds(a.duration) AS duration_ms, a.failure->>'error' AS error
FROM hooklog.days('attempts') d,
LATERAL (SELECT event, endpoint, org, mode, number, at, url, trigger, failure, response_status, response_body, duration
         FROM hooklog.attempts WHERE position >= d.starts AND position < d.ends ORDER BY d.day) a
JOIN hooklog.endpoints ep ON ep.number = a.endpoint,
LATERAL (SELECT id, type FROM hooklog.events WHERE position = a.event LIMIT 1) e;

CREATE VIEW hooklog_report.endpoint_daily AS
SELECT endpoint, org, livemode, day, count(*) AS attempts,
       count(*) FILTER (WHERE status = 'succeeded') AS succeeded, count(*) FILTER (WHERE status = 'failed') AS failed,
       round(avg((status = 'succeeded')::integer), 4) AS success_rate,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY duration_ms) AS p50_ms,
       percentile_disc(0.95) WITHIN GROUP (ORDER BY duration_ms) AS p95_ms,
       percentile_disc(0.99) WITHIN GROUP (ORDER BY duration_ms) AS p99_ms
FROM hooklog_report.attempts
GROUP BY endpoint, org, livemode, day;

CREATE VIEW hooklog_report.backlog AS
SELECT ep.id AS endpoint, ep.org, ep.mode = 'live' AS livemode, ep.state->>'status' AS endpoint_status, s.*
FROM hooklog.endpoints ep, LATERAL (
    SELECT count(*) AS pending, count(*) FILTER (WHERE tries > 0) AS retrying,
           hooklog.time_of(min(event)) AS oldest_event_at, hooklog.time_of(min(greatest(due, event))) AS next_attempt_at
    FROM hooklog.schedule WHERE endpoint = ep.number
) s
WHERE s.pending > 0;

COMMENT ON VIEW hooklog_report.events IS 'One row for each event.';
COMMENT ON VIEW hooklog_report.endpoints IS 'One row for each endpoint, deleted ones too. No secret, header value or credential.';
COMMENT ON VIEW hooklog_report.deliveries IS 'One row for each event and each endpoint that it is or was owed to.';
COMMENT ON VIEW hooklog_report.dead_letters IS 'The deliveries that have failed, and wait for a redelivery or a replay.';
COMMENT ON VIEW hooklog_report.attempts IS 'One row for each request to a receiver.';
COMMENT ON VIEW hooklog_report.endpoint_daily IS 'The attempts of each endpoint and UTC day, summed up.';
COMMENT ON VIEW hooklog_report.backlog IS 'One row for each endpoint that has pending deliveries.';

-- A comment is for one view's column, or else for the columns of that name in all views.
-- +goose StatementBegin
DO $do$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT DISTINCT ON (table_name, column_name) format('COMMENT ON COLUMN hooklog_report.%I.%I IS %L', table_name, column_name, comment)
        FROM information_schema.columns JOIN (VALUES
            ('org', 'The operator''s id for the customer.'),
            ('livemode', 'True in live mode, false in test mode.'),
            ('id', 'The id, as in the API.'),
            ('event', 'The event''s id.'),
            ('event_type', 'The event''s type.'),
            ('endpoint', 'The endpoint''s id.'),
            ('delivery', 'The delivery''s id.'),
            ('created_at', 'When the event was published or emitted.'),
            ('day', 'The UTC day on which the event reached the log. A filter on it reads only those days.'),
            ('type', 'Such as invoice.paid.'),
            ('version', 'The version of the type.'),
            ('sequence', 'Counts 1, 2, 3 within one org and mode.'),
            ('request_id', 'The publisher''s request.'),
            ('resource_id', 'The top-level id of the data.'),
            ('resource_url', 'The publisher''s link to the full resource.'),
            ('erased', 'Whether the payload has been erased.'),
            ('data', 'The publisher''s JSON object, as text. NULL once erased.'),
            ('url', 'The receiver''s URL, without credentials.'),
            ('description', 'The customer''s note.'),
            ('enabled_events', 'The types that it subscribes to, with wildcards.'),
            ('endpoints.status', 'enabled, paused or disabled.'),
            ('disabled_reason', 'manual, gone or sustained_failure.'),
            ('deleted', 'A deleted endpoint stays here, since its deliveries name it.'),
            ('failing_since', 'The start of the current run of failures. NULL if the last attempt succeeded.'),
            ('circuit', 'closed, or open while the endpoint gets only probes.'),
            ('managed_by', 'alert_webhook_url for the endpoint that follows that field of the org.'),
            ('retry_client_errors', 'Whether a 4xx is retried.'),
            ('max_concurrency', 'The most requests under way at once.'),
            ('rate_limit', 'The most requests a second.'),
            ('ordered', 'Whether events are sent one at a time, in order.'),
            ('filter', 'The condition that an event must meet.'),
            ('payload_format', 'envelope, thin or data.'),
            ('signing', 'hmac or ed25519.'),
            ('endpoints.created_at', 'When the endpoint was created.'),
            ('deliveries.status', 'pending, succeeded or failed.'),
            ('attempt_count', 'Requests made, with redeliveries and replays.'),
            ('acknowledged_at', 'When the first request that got a 2xx began. NULL if the receiver never acknowledged it.'),
            ('next_attempt_at', 'When the next attempt is due. A pause, a limit or an open circuit may hold it longer.'),
            ('last_attempt_at', 'When the last request began.'),
            ('last_response_status', 'The HTTP status of the last request. NULL if there was no response.'),
            ('failure_reason', 'Why it failed, such as retries_exhausted or client_error.'),
            ('failure_detail', 'More about a failure that no attempt explains.'),
            ('failed_at', 'When it failed.'),
            ('number', 'Counts the delivery''s attempts from 1.'),
            ('at', 'When the request began.'),
            ('attempts.day', 'The UTC day on which the attempt was recorded. A filter on it reads only those days.'),
            ('trigger', 'first, retry, redelivery or replay.'),
            ('attempts.status', 'succeeded or failed.'),
            ('response_status', 'The HTTP status. NULL if there was no response.'),
            ('response_body', 'The first 1 KiB, with NUL and bytes beyond ASCII in octal: decode(response_body, ''escape'') gives the bytes.'),
            ('duration_ms', 'How long the request took.'),
            ('error', 'Why there was no response.'),
            ('endpoint_daily.day', 'The UTC day on which the attempts were recorded. A filter on it reads only those days.'),
            ('attempts', 'Requests made.'),
            ('succeeded', 'Requests that got a 2xx.'),
            ('failed', 'Requests that did not.'),
            ('success_rate', 'succeeded / attempts, from 0 to 1.'),
            ('p50_ms', 'The median duration of a request.'),
            ('p95_ms', 'The 95th percentile of durations.'),
            ('p99_ms', 'The 99th percentile of durations.'),
            ('endpoint_status', 'enabled, paused or disabled.'),
            ('pending', 'Deliveries that are owed.'),
            ('retrying', 'Those of them that wait for a retry.'),
            ('oldest_event_at', 'When the oldest of their events reached the log.')
        ) AS comments (target, comment) ON target IN (column_name, table_name || '.' || column_name)
        WHERE table_schema = 'hooklog_report'
        ORDER BY table_name, column_name, length(target) DESC
    LOOP
        EXECUTE statement;
    END LOOP;
END $do$;
-- +goose StatementEnd
