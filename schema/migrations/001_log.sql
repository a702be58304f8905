-- The log: the only truth. Its tables share one order, by position.

-- +goose Up

-- The clock of every position and schedule, in microseconds since 1970.
CREATE FUNCTION hooklog.clock() RETURNS bigint LANGUAGE sql VOLATILE
RETURN (date_part('epoch', clock_timestamp()) * 1000000)::bigint;

CREATE FUNCTION hooklog.time_of(p bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ('epoch'::timestamp + p * interval '1 microsecond') AT TIME ZONE 'UTC';

CREATE TABLE hooklog.events (
    position    bigint PRIMARY KEY,
    sequence    bigint NOT NULL,
    created_at  timestamptz NOT NULL,
    about       bigint NOT NULL,             -- the endpoint that one of Hooklog's own events must not reach, or 0
    size        integer NOT NULL,
    id          text COLLATE "C" NOT NULL,
    org         text COLLATE "C" NOT NULL,
    mode        text COLLATE "C" NOT NULL,
    type        text COLLATE "C" NOT NULL,
    request_id  text COLLATE "C" NOT NULL,
    resource_id text COLLATE "C" NOT NULL,
    traceparent text NOT NULL DEFAULT '',    -- the publisher's, sent as a header
    endpoints   bigint[] NOT NULL,           -- the endpoints it was owed to when appended
    body        bytea NOT NULL               -- the envelope, exactly as it is sent
) PARTITION BY RANGE (position);

CREATE INDEX ON hooklog.events (id);
-- Each listing orders by an expression that only its own index has. Otherwise, under
-- a LIMIT, the planner may walk another index and filter, which for a quiet org,
-- a rare type or a new endpoint means reading everything.
CREATE INDEX ON hooklog.events (mode, org, (position + 0));
CREATE INDEX ON hooklog.events (type, mode, org, (position - 0));
CREATE INDEX ON hooklog.events (request_id, position) WHERE request_id <> '';
CREATE INDEX ON hooklog.events (resource_id, position) WHERE resource_id <> '';

-- The default compression, pglz, would cost more than the rest of an append.
-- +goose StatementBegin
DO $$
BEGIN
    ALTER TABLE hooklog.events ALTER body SET COMPRESSION lz4, ALTER body SET STORAGE MAIN;
EXCEPTION WHEN feature_not_supported THEN
    ALTER TABLE hooklog.events ALTER body SET STORAGE EXTERNAL;
END $$;
-- +goose StatementEnd

-- Ids that emit returned, and that lost to an earlier event with the same idempotency key.
CREATE TABLE hooklog.duplicates (
    position bigint PRIMARY KEY,
    winner   bigint NOT NULL,
    id       text COLLATE "C" NOT NULL,
    org      text COLLATE "C" NOT NULL,
    mode     text COLLATE "C" NOT NULL
) PARTITION BY RANGE (position);

CREATE INDEX ON hooklog.duplicates (id);

CREATE TABLE hooklog.attempts (
    position        bigint PRIMARY KEY,
    event           bigint NOT NULL,
    endpoint        bigint NOT NULL,
    round           bigint NOT NULL,
    at              timestamptz NOT NULL,
    duration        interval NOT NULL,
    number          integer NOT NULL,
    response_status integer NOT NULL,        -- 0 if there was no response
    org             text COLLATE "C" NOT NULL,
    mode            text COLLATE "C" NOT NULL,
    trigger         text NOT NULL,
    url             text NOT NULL,
    response_body   bytea,
    failure         jsonb                    -- the cause and what was decided; NULL if acknowledged
) PARTITION BY RANGE (position);

CREATE INDEX ON hooklog.attempts (event, endpoint);
-- Both columns are expressions, or a query for one delivery might take this index and read all of an endpoint's.
CREATE INDEX ON hooklog.attempts ((endpoint - 0), (event + 0)) WHERE failure IS NULL;

-- What happened to deliveries without an attempt: reopened, hastened, abandoned or withdrawn.
CREATE TABLE hooklog.steps (
    position bigint PRIMARY KEY,
    endpoint bigint NOT NULL,
    org      text COLLATE "C" NOT NULL,
    mode     text COLLATE "C" NOT NULL,
    kind     text NOT NULL,
    events   bigint[] NOT NULL,
    terms    jsonb NOT NULL
) PARTITION BY RANGE (position);

-- Orgs, keys, endpoints, the catalog and replays. These outlive retention.
CREATE TABLE hooklog.changes (
    position bigint PRIMARY KEY,
    org      text COLLATE "C" NOT NULL,      -- '' for what belongs to no org
    mode     text COLLATE "C" NOT NULL,      -- '' for what spans both modes
    kind     text COLLATE "C" NOT NULL,
    id       text COLLATE "C" NOT NULL,
    actor    text NOT NULL,
    action   text NOT NULL,                  -- '' for bookkeeping that the audit trail leaves out
    details  jsonb,
    state    jsonb                           -- the whole object after the change
);

CREATE INDEX ON hooklog.changes (org, position) WHERE action <> '';

-- Erasure and retention are the two exceptions. They say so in hooklog.exception,
-- for their own transaction.
-- +goose StatementBegin
CREATE FUNCTION hooklog.refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (TG_OP, current_setting('hooklog.exception', true)) IN (('UPDATE', 'erasure'), ('DELETE', 'retention')) THEN
        RETURN NULL;
    END IF;
    RAISE 'hooklog.% is append-only: % is refused', TG_TABLE_NAME, TG_OP USING ERRCODE = 'restrict_violation';
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE PROCEDURE hooklog.make_append_only(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON hooklog.%I
                    EXECUTE FUNCTION hooklog.refuse_rewrite()', name);
END $$;
-- +goose StatementEnd

CALL hooklog.make_append_only('events');
CALL hooklog.make_append_only('duplicates');
CALL hooklog.make_append_only('attempts');
CALL hooklog.make_append_only('steps');
CALL hooklog.make_append_only('changes');

-- Adds the partition of a log table for the UTC day of a position. It is created
-- and then attached, because CREATE … PARTITION OF would wait for every open
-- read and block inserts meanwhile.
-- +goose StatementBegin
CREATE PROCEDURE hooklog.add_partition(parent text, p bigint) LANGUAGE plpgsql AS $$
DECLARE
    day   constant bigint := 86400000000;
    start constant bigint := p - p % day;
    name  constant text := parent || to_char(hooklog.time_of(start) AT TIME ZONE 'UTC', '"_"YYYYMMDD');
BEGIN
    IF EXISTS (SELECT FROM pg_class WHERE relnamespace = 'hooklog'::regnamespace AND relname = name) THEN
        RETURN;
    END IF;
    EXECUTE format('CREATE TABLE hooklog.%I (LIKE hooklog.%I INCLUDING STORAGE INCLUDING COMPRESSION)', name, parent);
    CALL hooklog.make_append_only(name);
    EXECUTE format('ALTER TABLE hooklog.%I ATTACH PARTITION hooklog.%I FOR VALUES FROM (%s) TO (%s)',
                   parent, name, start, start + day);
END $$;
-- +goose StatementEnd

-- The days that a log table has, each with its range of positions. It goes by
-- name, so it also finds a partition that a prune detached and did not get to drop.
-- +goose StatementBegin
CREATE FUNCTION hooklog.days(parent text) RETURNS TABLE (name name, day date, starts bigint, ends bigint)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 30 AS $$
BEGIN
    FOR name IN
        SELECT relname FROM pg_catalog.pg_class
        WHERE relnamespace = 'hooklog'::regnamespace AND relkind = 'r' AND relname ~ ('^' || parent || '_[0-9]{8}$')
        ORDER BY relname
    LOOP
        day := to_date(right(name, 8), 'YYYYMMDD');
        starts := (day - date '1970-01-01') * 86400000000;
        ends := starts + 86400000000;
        RETURN NEXT;
    END LOOP;
END $$;
-- +goose StatementEnd

-- `hooklog serve` redefines this to follow HOOKLOG_RETENTION_DAYS, so that a
-- `hooklog prune` run without the setting cannot remove more than the nodes would.
CREATE FUNCTION hooklog.retention_days() RETURNS integer LANGUAGE sql STABLE RETURN 30;
