-- name: prepare
SET LOCAL statement_timeout = 0;
SET LOCAL client_min_messages = warning;
SELECT pg_advisory_xact_lock(hashtext('reach'), hashtext('migrations'));
CREATE SCHEMA IF NOT EXISTS reach;
CREATE TABLE IF NOT EXISTS reach.migrations (
    version int PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- name: encoding
SELECT current_setting('server_encoding')

-- name: version
SELECT coalesce(max(version), 0) FROM migrations

-- name: record
INSERT INTO migrations VALUES ($1)
