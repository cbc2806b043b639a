-- name: survey
-- Hops through the index from one line to the next, however many calls wait in each.
WITH RECURSIVE lines AS (
    (SELECT lane, priority FROM open_calls WHERE status = 'waiting' ORDER BY lane, priority LIMIT 1)
    UNION ALL
    SELECT following.* FROM lines, LATERAL (
        SELECT lane, priority FROM open_calls
        WHERE status = 'waiting' AND (lane, priority) > (lines.lane, lines.priority)
        ORDER BY lane, priority LIMIT 1
    ) following
)
SELECT extract(epoch FROM clock_timestamp())::float8,
       ARRAY(SELECT (lane, priority) FROM lines),
       ARRAY(SELECT (lane, count(*)) FROM open_calls
             WHERE holder IS NOT NULL AND lane IS NOT NULL GROUP BY lane)

-- name: buckets
SELECT * FROM buckets WHERE name = ANY($1::text[])

-- name: waiters
SELECT line.lane, line.priority, c.id, extract(epoch FROM c.created_at)::float8
FROM unnest($1::text[], $2::smallint[], $3::int[]) line (lane, priority, wanted),
LATERAL (
    SELECT id, created_at FROM open_calls
    WHERE status = 'waiting' AND lane = line.lane AND priority = line.priority
    ORDER BY created_at LIMIT line.wanted FOR UPDATE SKIP LOCKED
) c

-- name: grant
UPDATE open_calls c
SET status = 'running', holder = $3, tries = c.tries + 1, started_at = to_timestamp(g.send_at),
    due_at = NULL
FROM unnest($1::text[], $2::float8[]) g (id, send_at),
     LATERAL (SELECT ctid AS address FROM open_calls WHERE id = g.id OFFSET 0) found
WHERE c.ctid = found.address
RETURNING c.*

-- name: save_buckets
INSERT INTO buckets SELECT * FROM unnest($1::buckets[])
ON CONFLICT (name) DO UPDATE SET free_at = excluded.free_at, grants = excluded.grants
