-- Not to_regclass, whose cache may not yet know of a migration that we waited for.
SELECT
    EXISTS (SELECT FROM pg_namespace WHERE nspname = 'shop'),
    EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('shop', 'version'))
