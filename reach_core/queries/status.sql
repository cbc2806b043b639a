-- name: live_processes
SELECT agent, host, pid FROM processes WHERE seen_at > now() - interval '3 seconds' ORDER BY id

-- name: troubles
SELECT key, value, host, pid FROM processes, jsonb_each_text(troubles)
WHERE seen_at > now() - interval '3 seconds' ORDER BY key, id

-- name: inbox
SELECT count(*) FROM inbox WHERE closed_at IS NULL
