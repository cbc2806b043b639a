-- name: salt
INSERT INTO logins VALUES ($1, coalesce($3, $2))
ON CONFLICT (username) DO UPDATE SET salt = coalesce($3, logins.salt)
RETURNING salt

-- name: set_hash
UPDATE logins SET password_hash = $3 WHERE username = $1 AND salt = $2

-- name: one_core_at_a_time
SET LOCAL idle_in_transaction_session_timeout = '20s';
SELECT pg_advisory_xact_lock(hashtext('reach'), hashtext('logins'));

-- name: rules_version
SELECT rules_version FROM head

-- name: keep_only
WITH removed AS (DELETE FROM logins WHERE username <> ALL($1::text[]))
SELECT username, password_hash FROM logins WHERE username = ANY($1) AND password_hash IS NOT NULL
