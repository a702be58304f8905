-- What nodes share besides the log. All of it is disposable but the data keys.

-- +goose Up

-- The last position of each recent append. Reading the newest index entry stays
-- fast under an old snapshot; a single row that every append updated would not.
CREATE TABLE hooklog.heads (position bigint PRIMARY KEY) WITH (vacuum_truncate = false);

-- Fails an append that was prepared without the head lock, if another came first.
-- +goose StatementBegin
CREATE FUNCTION hooklog.expect_head(expected bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF coalesce((SELECT position FROM hooklog.heads ORDER BY position DESC LIMIT 1), 0) <> expected THEN
        RAISE 'another Hooklog node appended first; this one will try again' USING ERRCODE = 'serialization_failure';
    END IF;
END $$;
-- +goose StatementEnd

-- A node's id is its fencing token: once its row expires it must join under a new one.
-- It comes from the clock, since a restored sequence would hand out a running node's id.
CREATE TABLE hooklog.nodes (
    id         bigint PRIMARY KEY DEFAULT hooklog.clock(),
    dispatches boolean NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE hooklog.leases (
    lane integer PRIMARY KEY,
    node bigint NOT NULL REFERENCES hooklog.nodes ON DELETE CASCADE
);

CREATE TABLE hooklog.idempotency_keys (
    org         text COLLATE "C" NOT NULL,
    mode        text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    fingerprint bytea NOT NULL,
    facts       bigint[] NOT NULL,           -- the positions of what the first request appended
    expires     bigint NOT NULL,
    PRIMARY KEY (org, mode, key)
) WITH (vacuum_truncate = false);

CREATE INDEX ON hooklog.idempotency_keys (expires);

-- Each org's key, wrapped by one of HOOKLOG_ENCRYPTION_KEYS. Primary data: without
-- its row, an org's secrets in the log cannot be read.
CREATE TABLE hooklog.data_keys (
    org        text COLLATE "C" PRIMARY KEY,
    id         bigint NOT NULL UNIQUE,
    wrapped_by text NOT NULL,                -- the wrapping key's fingerprint
    wrapped    bytea NOT NULL
);

-- Browsers that are signed in to the dashboard or a portal, and the one-time links that lead there.
CREATE TABLE hooklog.logins (
    hash       bytea PRIMARY KEY,            -- of the token
    expires    bigint NOT NULL,
    link       boolean NOT NULL,
    org        text COLLATE "C" NOT NULL,    -- '' for the operator
    mode       text COLLATE "C" NOT NULL,
    role       text NOT NULL,
    actor      text NOT NULL,
    key_id     text NOT NULL,                -- the issued key that it stands on, or
    root_proof bytea                         -- the root key that it does
);
