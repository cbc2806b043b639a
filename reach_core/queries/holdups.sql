-- name: calls
-- Those at tools' own limits.
SELECT trunk, waiting, running, coalesce(extract(epoch FROM now() - (
    SELECT queued_at FROM open_calls
    WHERE status = 'waiting' AND lane = f.trunk AND priority = f.priority
    ORDER BY queued_at LIMIT 1))::float8, 0)
FROM trunks f WHERE (waiting > 0 OR running > 0) AND trunk LIKE '%"tool:%'

-- name: steps
-- For each live agent of $1. The step that is next to start speaks for how long they wait.
SELECT p.agent, count(*),
       (SELECT count(*) FROM (
            SELECT FROM steps WHERE status = 'ready' AND company IS NULL AND agent = p.agent
            ORDER BY priority, turn, task_id LIMIT $2) ready),
       sum((SELECT count(*) FROM steps WHERE holder = p.id) + p.kept_slots)::int,
       coalesce(extract(epoch FROM now() - (
            SELECT (SELECT at FROM events WHERE task_id = s.task_id AND seq = s.seq) FROM steps s
            WHERE status = 'ready' AND company IS NULL AND agent = p.agent
            ORDER BY priority, turn, task_id LIMIT 1))::float8, 0)
FROM processes p WHERE p.agent = ANY($1::text[]) AND seen_at > now() - interval '3 seconds'
GROUP BY p.agent ORDER BY p.agent
