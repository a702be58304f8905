-- Publishing from inside the application's own transaction.

-- +goose Up

-- Committed emits wait here until a node moves them into the log. Primary data.
CREATE TABLE hooklog.intake (
    serial          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    xid             xid8 NOT NULL DEFAULT pg_current_xact_id(),
    created         bigint NOT NULL,
    id              text NOT NULL,
    org             text NOT NULL,
    mode            text NOT NULL,
    type            text NOT NULL,
    version         text,
    request_id      text,
    resource_url    text,
    idempotency_key text,
    rejected        text,                    -- why a row that did not come from emit cannot be logged
    data            bytea NOT NULL
) WITH (vacuum_truncate = false, toast_tuple_target = 8160);

CREATE INDEX ON hooklog.intake (xid);
ALTER TABLE hooklog.intake ALTER data SET STORAGE EXTERNAL;

-- `hooklog serve` keeps this in step with HOOKLOG_MAX_EVENT_BYTES.
CREATE TABLE hooklog.limits (max_event_bytes integer NOT NULL);
INSERT INTO hooklog.limits VALUES (1048576);

-- The low digits of n in the alphabet of ids.
-- +goose StatementBegin
CREATE FUNCTION hooklog.base32(n bigint, digits integer) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    spelled text := '';
BEGIN
    FOR digit IN 0 .. digits - 1 LOOP
        spelled := chr(get_byte('0123456789abcdefghjkmnpqrstvwxyz', (n >> 5 * digit & 31)::integer)) || spelled;
    END LOOP;
    RETURN spelled;
END $$;
-- +goose StatementEnd

-- How deeply valid JSON nests: its brackets are counted once its strings are gone.
CREATE FUNCTION hooklog.json_depth(data text) RETURNS bigint LANGUAGE sql IMMUTABLE STRICT
RETURN (
    SELECT max(depth) FROM (
        SELECT sum(CASE WHEN bracket IN ('{', '[') THEN 1 ELSE -1 END) OVER (ORDER BY n) AS depth
        FROM string_to_table(regexp_replace(data COLLATE "C", E'"(?:[^"\\\\]|\\\\.)*"|[^][{}"]+', '', 'g'), NULL)
             WITH ORDINALITY AS brackets (bracket, n)
    ) AS depths
);

-- +goose StatementBegin
CREATE FUNCTION hooklog.emit(
    org text, mode text, type text, data text,
    idempotency_key text DEFAULT NULL, request_id text DEFAULT NULL, version text DEFAULT NULL, resource_url text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes   constant bytea := convert_to(data, 'UTF8');
    created constant bigint := hooklog.clock();
    id      text := gen_random_uuid();
    problem text;
BEGIN
    problem := CASE
        WHEN (org COLLATE "C" ~ '^[A-Za-z0-9_.:-]+$' AND octet_length(org) <= 128) IS NOT TRUE
            THEN 'org must be 1 to 128 characters of A-Z a-z 0-9 _ . : -'
        WHEN org = '_operator'
            THEN 'org _operator is reserved for Hooklog''s own events'
        WHEN (mode IN ('test', 'live')) IS NOT TRUE
            THEN 'mode must be ''test'' or ''live'''
        WHEN (type COLLATE "C" ~ '^[A-Za-z0-9_-]+(?:[.][A-Za-z0-9_-]+)*$' AND octet_length(type) <= 255) IS NOT TRUE
            THEN 'type must be dot-separated words of A-Z a-z 0-9 _ -, such as invoice.paid, and at most 255 bytes'
        WHEN type IN ('webhook_endpoint.disabled', 'webhook_endpoint.enabled', 'webhook_endpoint.circuit_opened',
                      'webhook_endpoint.circuit_closed', 'webhook_delivery.failed', 'webhook_replay.completed')
            THEN 'type is reserved for Hooklog''s own events'
        WHEN bytes IS NULL THEN 'data must be a JSON object, not NULL'
    END;
    -- Postgres sets up each expression anew in every transaction, so the rarer checks stand apart.
    IF num_nonnulls(idempotency_key, request_id, version, resource_url) > 0 THEN
        problem := coalesce(problem, CASE
            WHEN octet_length(convert_to(idempotency_key, 'UTF8')) > 255 THEN 'idempotency_key must be at most 255 bytes'
            WHEN octet_length(convert_to(request_id, 'UTF8')) > 255 THEN 'request_id must be at most 255 bytes'
            WHEN octet_length(convert_to(version, 'UTF8')) > 255 THEN 'version must be at most 255 bytes'
            WHEN octet_length(convert_to(resource_url, 'UTF8')) > 4096 THEN 'resource_url must be at most 4096 bytes'
        END);
    END IF;
    IF problem IS NULL AND octet_length(bytes) > 1024 THEN -- the lowest limit there can be
        SELECT format('data is %s bytes: the limit is %s (HOOKLOG_MAX_EVENT_BYTES)', octet_length(bytes), max_event_bytes)
        INTO problem FROM hooklog.limits WHERE octet_length(bytes) > max_event_bytes;
    END IF;
    IF problem IS NULL THEN
        BEGIN
            IF json_typeof(data::json) <> 'object' THEN
                problem := 'data must be a JSON object, such as {"id":"in_1"}';
            ELSIF octet_length(data) - octet_length(replace(replace(data, '{', ''), '[', '')) > 256 THEN
                problem := CASE WHEN hooklog.json_depth(data) > 256 THEN 'data is nested more than 256 levels deep' END;
            END IF;
        EXCEPTION
            WHEN data_exception THEN
                GET STACKED DIAGNOSTICS problem = PG_EXCEPTION_DETAIL;
                problem := 'data is not valid JSON: ' || problem;
            WHEN statement_too_complex THEN
                problem := 'data is nested more than 256 levels deep';
        END;
    END IF;
    IF problem IS NOT NULL THEN
        RAISE 'hooklog.emit: %', problem USING ERRCODE = 'invalid_parameter_value';
    END IF;

    -- A UUIDv7 in base 32: the time, the version, and hex digits of a random UUID, its variant among them.
    id := concat('evt_', hooklog.base32(created / 1000, 10), 'e', substr(id, 1, 2), substr(id, 20, 1), substr(id, 25));
    IF coalesce(lower(current_setting('hooklog.enabled', true)), '') NOT IN ('off', 'false', 'no', '0') THEN
        INSERT INTO hooklog.intake (created, id, org, mode, type, version, request_id, resource_url, idempotency_key, data)
        VALUES (created, id, org, mode, type, version, request_id, resource_url, idempotency_key, bytes);
    END IF;
    RETURN id;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION hooklog.try_emit(
    org text, mode text, type text, data text,
    idempotency_key text DEFAULT NULL, request_id text DEFAULT NULL, version text DEFAULT NULL, resource_url text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN hooklog.emit(org, mode, type, data, idempotency_key, request_id, version, resource_url);
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'hooklog.try_emit recorded nothing: %', SQLERRM;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- The same two for json and jsonb. A bare literal picks the text one.
-- +goose StatementBegin
DO $do$
DECLARE
    name      text;
    data_type text;
BEGIN
    FOREACH name IN ARRAY '{emit,try_emit}'::text[] LOOP
        FOREACH data_type IN ARRAY '{json,jsonb}'::text[] LOOP
            EXECUTE format($$
                CREATE FUNCTION hooklog.%1$I(
                    org text, mode text, type text, data %2$s,
                    idempotency_key text DEFAULT NULL, request_id text DEFAULT NULL,
                    version text DEFAULT NULL, resource_url text DEFAULT NULL
                ) RETURNS text LANGUAGE sql
                RETURN hooklog.%1$I(org, mode, type, data::text, idempotency_key, request_id, version, resource_url)
            $$, name, data_type);
        END LOOP;
    END LOOP;
END $do$;
-- +goose StatementEnd

-- A transaction that notifies holds one cluster-wide lock through its commit
-- flush, so emitters notify only while the mover sleeps, which it does holding
-- this advisory lock, the gate. The trigger is deferred to the commit so that a
-- long transaction does not keep the mover from taking the gate.
-- +goose StatementBegin
CREATE FUNCTION hooklog.wake_mover() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT pg_catalog.pg_try_advisory_xact_lock_shared(1752132715, 2) THEN
        IF coalesce(lower(current_setting('hooklog.notify', true)), '') NOT IN ('off', 'false', 'no', '0') THEN
            NOTIFY hooklog, 'intake';
        END IF;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE CONSTRAINT TRIGGER wake_mover AFTER INSERT ON hooklog.intake
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hooklog.wake_mover();

REVOKE EXECUTE ON FUNCTION
    hooklog.emit(text, text, text, text, text, text, text, text),
    hooklog.emit(text, text, text, json, text, text, text, text),
    hooklog.emit(text, text, text, jsonb, text, text, text, text),
    hooklog.try_emit(text, text, text, text, text, text, text, text),
    hooklog.try_emit(text, text, text, json, text, text, text, text),
    hooklog.try_emit(text, text, text, jsonb, text, text, text, text)
FROM PUBLIC;
