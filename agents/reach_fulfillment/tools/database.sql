-- name: lock_schema
SELECT pg_advisory_xact_lock(hashtext('shop schema'))

-- name: schema_exists
-- Not to_regclass, whose cache may not yet know of a migration that we waited for.
SELECT
    EXISTS (SELECT FROM pg_namespace WHERE nspname = 'shop'),
    EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('shop', 'version'))

-- name: version
SELECT version FROM shop.version

-- name: save_version
UPDATE shop.version SET version = $1

-- name: configure
-- What the shop relies on, whatever the database's own defaults are.
SET application_name = 'reach shop';
SET default_transaction_isolation = 'read committed';
SET extra_float_digits = 1;
SET lock_timeout = 0;
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off';
