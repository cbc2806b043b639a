-- name: too_powerful
-- The roles that this login can act as, and that a free-form query must not reach.
SELECT rolname FROM pg_roles
WHERE pg_has_role(session_user, oid, 'MEMBER')
  AND (rolsuper OR rolname = $1 OR rolname IN (
    'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend'
  ))
ORDER BY rolname = session_user DESC
LIMIT 1
