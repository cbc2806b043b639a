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
             WHERE status IN ('running', 'holding') AND lane IS NOT NULL GROUP BY lane)

-- name: buckets
SELECT name, state FROM buckets WHERE name = ANY($1::text[])

-- name: waiters
SELECT line.lane, line.priority, c.id, extract(epoch FROM c.queued_at)::float8, c.tokens
FROM unnest($1::text[], $2::smallint[], $3::int[]) line (lane, priority, wanted),
LATERAL (
    SELECT id, queued_at, tokens FROM open_calls
    WHERE status = 'waiting' AND lane = line.lane AND priority = line.priority
      AND (due_at > now()) IS TRUE  -- in this form, it cannot draw the planner to the other index
    ORDER BY queued_at LIMIT line.wanted FOR UPDATE SKIP LOCKED
) c

-- name: grant
UPDATE open_calls c
SET status = 'running', holder = $3, tries = c.tries + 1, started_at = to_timestamp(g.send_at),
    due_at = NULL
FROM unnest($1::text[], $2::float8[]) g (id, send_at),
     LATERAL (SELECT ctid AS address FROM open_calls WHERE id = g.id OFFSET 0) found
WHERE c.ctid = found.address
RETURNING c.*

-- name: save
WITH sampled AS (
    INSERT INTO limit_samples AS s
    SELECT name, date_bin('10 seconds', now(), 'epoch'), priority, granted, tokens, waited, longest
    FROM unnest($2::limit_samples[])
    ON CONFLICT (at, name, priority) DO UPDATE
    SET granted = s.granted + excluded.granted, tokens = s.tokens + excluded.tokens,
        waited = s.waited + excluded.waited, longest = greatest(s.longest, excluded.longest)
)
INSERT INTO buckets SELECT * FROM unnest($1::buckets[])
ON CONFLICT (name) DO UPDATE SET rests_at = excluded.rests_at, state = excluded.state
