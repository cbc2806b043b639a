-- name: latest
SELECT version, config FROM configs ORDER BY version DESC LIMIT 1

-- name: store
INSERT INTO configs (config, applied_by) VALUES ($1, $2) RETURNING version

-- name: subscribe
INSERT INTO subscriptions VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET patterns = $2

-- name: forget_subscriptions
DELETE FROM subscriptions WHERE agent = ANY($1::text[])

-- name: tasks_in
SELECT workflow || '.' || state, count(*) FROM tasks
WHERE NOT final AND workflow || '.' || state = ANY($1::text[]) GROUP BY 1

-- name: steps_of
SELECT agent, count(*) FROM steps WHERE agent = ANY($1::text[]) GROUP BY 1

-- name: audit
WITH locked AS (UPDATE head SET audit_position = audit_position + 1 RETURNING audit_position)
INSERT INTO audit
SELECT audit_position, clock_timestamp(), $1, 'apply', 'reach.toml', 'ok', NULL,
       json_build_object('version', $2::int, 'changes', ($3::text[])[:100])
FROM locked
