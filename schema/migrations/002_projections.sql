-- Projections: folded from the log, and recreated by `hooklog rebuild`.

-- +goose Up

-- The latest state of each org, key, endpoint, catalog entry and replay.
CREATE TABLE hooklog.objects (
    kind    text COLLATE "C" NOT NULL,
    id      text COLLATE "C" NOT NULL,
    org     text COLLATE "C" NOT NULL,
    mode    text COLLATE "C" NOT NULL,
    state   jsonb NOT NULL,
    number  bigint NOT NULL,
    deleted boolean NOT NULL,
    PRIMARY KEY (kind, id)
);

CREATE INDEX ON hooklog.objects (kind, number);
CREATE INDEX ON hooklog.objects (kind, org, number);

-- One row for each delivery that is owed. Vacuum may not truncate it, since that locks out appends.
CREATE TABLE hooklog.schedule (
    endpoint bigint NOT NULL,
    event    bigint NOT NULL,
    round    bigint NOT NULL,
    due      bigint NOT NULL DEFAULT 0,      -- 0 for a live event's first attempt
    last_try bigint NOT NULL DEFAULT 0,
    replay   bigint NOT NULL DEFAULT 0,      -- the replay that opened this round
    spent    interval NOT NULL DEFAULT '0',
    size     integer NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    tries    integer NOT NULL DEFAULT 0,
    insisted boolean NOT NULL DEFAULT false,
    trigger  text NOT NULL DEFAULT 'first',
    org      text COLLATE "C" NOT NULL,
    mode     text COLLATE "C" NOT NULL,
    counted  bigint[],                       -- the replays that wait for its outcome
    PRIMARY KEY (endpoint, event)
) WITH (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0.05);

-- First attempts are read by the primary key, so the main path keeps up one index only.
CREATE INDEX ON hooklog.schedule (endpoint, due, event) WHERE due > 0;

CREATE TABLE hooklog.dead_letters (
    endpoint bigint NOT NULL,
    event    bigint NOT NULL,
    round    bigint NOT NULL,
    failed   bigint NOT NULL,                -- the position of the fact that failed it
    org      text COLLATE "C" NOT NULL,
    mode     text COLLATE "C" NOT NULL,
    reason   text NOT NULL,
    detail   text NOT NULL,
    PRIMARY KEY (endpoint, event)
);

CREATE INDEX ON hooklog.dead_letters (event);
CREATE INDEX ON hooklog.dead_letters ((endpoint - 0), (event + 0)); -- spelt as on attempts

-- One row for each endpoint whose last attempt failed.
CREATE TABLE hooklog.failing_endpoints (
    endpoint      bigint PRIMARY KEY,
    failing_since bigint NOT NULL,
    last_failure  bigint NOT NULL,           -- the position of that attempt
    failing_for   interval NOT NULL,
    org           text COLLATE "C" NOT NULL,
    mode          text COLLATE "C" NOT NULL
);

CREATE TABLE hooklog.replay_tallies (
    replay    bigint PRIMARY KEY,
    cursor    bigint NOT NULL,
    total     bigint NOT NULL,
    succeeded bigint NOT NULL DEFAULT 0,
    failed    bigint NOT NULL DEFAULT 0,
    org       text COLLATE "C" NOT NULL,
    mode      text COLLATE "C" NOT NULL
);

-- For each minute of created_at, the last event that reached the log a second or
-- more after it was emitted. It turns a time filter into a range of positions.
CREATE TABLE hooklog.late_events (
    minute   bigint PRIMARY KEY,
    position bigint NOT NULL
);

-- Attempts counted for the dashboard's charts. The buckets are short so that a
-- row has few versions, even when an old snapshot pins them all.
CREATE TABLE hooklog.traffic (
    bucket    bigint NOT NULL,               -- the position at which it starts
    event_day bigint NOT NULL,               -- attempts leave the log with their event, and so do their counts
    succeeded integer NOT NULL,
    failed    integer NOT NULL,
    org       text COLLATE "C" NOT NULL,     -- '' for all orgs together
    mode      text COLLATE "C" NOT NULL,
    latency   integer[] NOT NULL,            -- how many attempts fell in each bin
    PRIMARY KEY (org, mode, bucket, event_day)
) WITH (vacuum_truncate = false);

CREATE INDEX ON hooklog.traffic (event_day);
