-- name: live_processes
SELECT agent, host, pid FROM processes WHERE seen_at > now() - interval '3 seconds' ORDER BY id

-- name: troubles
SELECT key, value, host, pid FROM processes, jsonb_each_text(troubles)
WHERE seen_at > now() - interval '3 seconds' ORDER BY key, id

-- name: long_running
-- Agents none of whose running steps began in the last $1 seconds.
SELECT agent, count(*) FROM steps WHERE holder IS NOT NULL
GROUP BY agent HAVING max(started_at) < now() - make_interval(secs => $1)

-- name: inbox
SELECT count(*) FILTER (WHERE NOT test), count(*) FILTER (WHERE test)
FROM inbox WHERE closed_at IS NULL
