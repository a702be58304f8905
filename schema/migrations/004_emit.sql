-- Publishing from inside the application's own transaction.

-- +goose Up

-- Committed emits wait here until a node moves them into the log. Primary data.
-- It has no primary key, whose upkeep every application transaction would pay for.
CREATE TABLE hooklog.intake (
    xid             xid8 NOT NULL DEFAULT pg_current_xact_id(),
    created         timestamptz NOT NULL DEFAULT clock_timestamp(),
    id              text NOT NULL,
    org             text NOT NULL,
    mode            text NOT NULL,
    type            text NOT NULL,
    version         text,
    request_id      text,
    resource_url    text,
    idempotency_key text,
    traceparent     text DEFAULT current_setting('hooklog.traceparent', true),
    rejected        text,                    -- why a row that did not come from emit cannot be logged
    data            text NOT NULL
) WITH (vacuum_truncate = false, toast_tuple_target = 8160);

CREATE INDEX ON hooklog.intake (xid);
-- Without a replica identity, a publication FOR ALL TABLES would make Postgres refuse the mover's deletes.
ALTER TABLE hooklog.intake ALTER data SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;

-- `hooklog serve` redefines this to follow HOOKLOG_MAX_EVENT_BYTES. Unlike a table, it costs emit no query.
CREATE FUNCTION hooklog.max_event_bytes() RETURNS integer LANGUAGE sql IMMUTABLE RETURN 1048576;

-- It takes each of Postgres's spellings of false.
CREATE FUNCTION hooklog.is_off(setting text) RETURNS boolean LANGUAGE sql STABLE
RETURN lower(btrim(current_setting(setting, true))) IN ('off', 'of', 'false', 'fals', 'fal', 'fa', 'f', 'no', 'n', '0') IS TRUE;

-- Hex digits are all in the alphabet of ids: the time in microseconds, then over 40 random
-- bits. They need only be unique, and gen_random_uuid would double the cost of emit.
CREATE FUNCTION hooklog.new_event_id() RETURNS text LANGUAGE sql VOLATILE
RETURN format('evt_%s', substr(encode(timestamptz_send(clock_timestamp()) || float8send(random()), 'hex'), 4, 26));

-- A regular expression for JSON whose brackets, outside its strings, nest no deeper than levels.
CREATE FUNCTION hooklog.nesting_pattern(levels integer) RETURNS text LANGUAGE sql IMMUTABLE
RETURN replace('^' || repeat('(?:flat|[[{]', levels) || '(?:flat)*' || repeat('[]}])*', levels) || '$',
               'flat', E'[^][{}"]|"(?:[^"\\\\]|\\\\.)*"');

-- Whether JSON nests at most 256 levels deep. Most payloads have too few brackets to need the pattern.
CREATE FUNCTION hooklog.is_shallow(data text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN data COLLATE "C" NOT LIKE repeat('%{', 129) || '%' AND data COLLATE "C" NOT LIKE repeat('%[', 129) || '%'
    OR data COLLATE "C" ~ hooklog.nesting_pattern(256);

-- A database's encoding never changes, so this costs a plan nothing.
CREATE FUNCTION hooklog.stores_utf8() RETURNS boolean LANGUAGE sql IMMUTABLE RETURN getdatabaseencoding() = 'UTF8';

-- Raises an error that names the first argument that REST would refuse too. Call it
-- with the collation "C": it would else compare as the application's columns do.
-- +goose StatementBegin
CREATE FUNCTION hooklog.check_emit(
    org text, mode text, type text, data text, idempotency_key text, request_id text, version text, resource_url text
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    argument text;
    value    text;
    problem  text := CASE
        WHEN (org ~ '^[A-Za-z0-9_.:-]+$' AND octet_length(org) <= 128) IS NOT TRUE
            THEN 'org must be 1 to 128 characters of A-Z a-z 0-9 _ . : -'
        WHEN org = '_operator'
            THEN 'org _operator is reserved for Hooklog''s own events'
        WHEN (mode IN ('test', 'live')) IS NOT TRUE
            THEN 'mode must be ''test'' or ''live'''
        WHEN (type ~ '^[A-Za-z0-9_-]+(?:[.][A-Za-z0-9_-]+)*$' AND octet_length(type) <= 255) IS NOT TRUE
            THEN 'type must be dot-separated words of A-Z a-z 0-9 _ -, such as invoice.paid, and at most 255 bytes'
        WHEN type IN ('webhook_endpoint.disabled', 'webhook_endpoint.enabled', 'webhook_endpoint.circuit_opened',
                      'webhook_endpoint.circuit_closed', 'webhook_delivery.failed', 'webhook_replay.completed')
            THEN 'type is reserved for Hooklog''s own events'
        WHEN octet_length(idempotency_key) > 255 THEN 'idempotency_key must be at most 255 bytes'
        WHEN octet_length(request_id) > 255 THEN 'request_id must be at most 255 bytes'
        WHEN octet_length(version) > 255 THEN 'version must be at most 255 bytes'
        WHEN octet_length(resource_url) > 4096 THEN 'resource_url must be at most 4096 bytes'
        WHEN data IS NULL THEN 'data must be a JSON object, not NULL'
        WHEN octet_length(data) > hooklog.max_event_bytes()
            THEN format('data is %s bytes: the limit is %s (HOOKLOG_MAX_EVENT_BYTES)',
                        octet_length(data), hooklog.max_event_bytes())
    END;
BEGIN
    BEGIN
        IF problem IS NULL AND NOT hooklog.stores_utf8() THEN
            FOR argument, value IN VALUES ('idempotency_key', idempotency_key), ('request_id', request_id),
                                          ('version', version), ('resource_url', resource_url), ('data', data) LOOP
                PERFORM convert_to(value, 'UTF8');
            END LOOP;
        END IF;
        problem := coalesce(problem, CASE
            WHEN json_typeof(data::json) <> 'object' THEN 'data must be a JSON object, such as {"id":"in_1"}'
            WHEN NOT hooklog.is_shallow(data) THEN 'data is nested more than 256 levels deep'
        END);
    EXCEPTION
        WHEN character_not_in_repertoire THEN
            problem := argument || ' must be UTF-8';
        WHEN data_exception THEN
            GET STACKED DIAGNOSTICS problem = PG_EXCEPTION_DETAIL;
            -- It may quote half a character, which Postgres would then fail to send.
            problem := 'data is not valid JSON: ' || regexp_replace(problem, '[^ -~]+', '?', 'g');
        WHEN statement_too_complex THEN
            problem := 'data is nested more than 256 levels deep';
    END;
    IF problem IS NOT NULL THEN
        RAISE 'hooklog.emit: %', problem USING ERRCODE = 'invalid_parameter_value';
    END IF;
END $$;
-- +goose StatementEnd

-- True for the usual call, and never for one that check_emit would refuse or that
-- hooklog.enabled has a say in; it may raise on bad JSON. Postgres sets up each
-- expression anew in every transaction, and looks up each function that it names,
-- so this one small expression is much cheaper than all of the checks.
CREATE FUNCTION hooklog.is_plain_emit(
    org text, mode text, type text, data text, idempotency_key text, request_id text, version text, resource_url text
) RETURNS boolean LANGUAGE sql STABLE
RETURN hooklog.stores_utf8()
   AND format('%s %s %s', current_setting('hooklog.enabled', true), org, type) COLLATE "C"
       ~ '^ [A-Za-z0-9][A-Za-z0-9_.:-]* [A-Za-z0-9_-]+(?:[.][A-Za-z0-9_-]+)*$'
   AND mode IN ('test', 'live') AND octet_length(org) <= 128 AND NOT starts_with(type COLLATE "C", 'webhook_')
   AND octet_length(format('%s%s%s%s%s', type, idempotency_key, request_id, version, resource_url)) <= 255
   AND octet_length(data) <= hooklog.max_event_bytes() AND hooklog.is_shallow(data)
   AND starts_with(data COLLATE "C", '{') AND data::json IS NOT NULL;

-- A transaction that notifies holds one cluster-wide lock through its commit flush,
-- so emitters notify only while the mover sleeps, which it does holding this advisory
-- lock, the gate. They let go at once, so that no long transaction keeps it from the mover.
CREATE FUNCTION hooklog.mover_sleeps() RETURNS boolean LANGUAGE sql VOLATILE
RETURN CASE WHEN pg_try_advisory_lock_shared(1752132715, 2) THEN NOT pg_advisory_unlock_shared(1752132715, 2) ELSE true END;

-- It runs as Hooklog's owner without pinning search_path, which would cost a tenth of
-- the call. So every name in it must have its schema, and it may use no operator.
-- +goose StatementBegin
CREATE FUNCTION hooklog.emit(
    org text, mode text, type text, data text,
    idempotency_key text DEFAULT NULL, request_id text DEFAULT NULL, version text DEFAULT NULL, resource_url text DEFAULT NULL
) RETURNS text LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    id pg_catalog.text;
BEGIN
    BEGIN
        id := CASE WHEN hooklog.is_plain_emit(org, mode, type, data, idempotency_key, request_id, version, resource_url)
                   THEN hooklog.new_event_id() END;
    EXCEPTION WHEN data_exception THEN
        NULL; -- check_emit says what is wrong
    END;
    IF id IS NULL OR hooklog.mover_sleeps() THEN -- one test, which a busy application's calls all fail
        IF id IS NULL THEN
            PERFORM hooklog.check_emit(org COLLATE pg_catalog."C", mode, type, data, idempotency_key, request_id, version, resource_url);
            id := hooklog.new_event_id();
        END IF;
        IF hooklog.is_off('hooklog.enabled') THEN
            RETURN id;
        END IF;
        PERFORM pg_catalog.pg_notify('hooklog', 'intake') WHERE NOT hooklog.is_off('hooklog.notify') AND hooklog.mover_sleeps();
    END IF;
    INSERT INTO hooklog.intake (id, org, mode, type, version, request_id, resource_url, idempotency_key, data)
    VALUES (id, org, mode, type, version, request_id, resource_url, idempotency_key, data);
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

REVOKE EXECUTE ON FUNCTION
    hooklog.emit(text, text, text, text, text, text, text, text),
    hooklog.emit(text, text, text, json, text, text, text, text),
    hooklog.emit(text, text, text, jsonb, text, text, text, text),
    hooklog.try_emit(text, text, text, text, text, text, text, text),
    hooklog.try_emit(text, text, text, json, text, text, text, text),
    hooklog.try_emit(text, text, text, jsonb, text, text, text, text)
FROM PUBLIC;
