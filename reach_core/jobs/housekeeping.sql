-- name: due
-- $2: the kinds of timer that are paused; $3: the agents that are; $4: all agents.
SELECT ARRAY(SELECT task_id FROM timers WHERE due_at <= now() AND kind <> ALL($2::text[])
             ORDER BY due_at LIMIT $1),
       ARRAY(SELECT (id, task_id, memo, status = 'held') FROM open_calls
             WHERE due_at <= now() AND (cardinality($2) = 0 OR status NOT IN ('event', 'sleeping'))
             ORDER BY due_at LIMIT $1),
       ARRAY(SELECT (id, task_id, memo, false) FROM open_calls
             WHERE status = 'paused' AND agent <> ALL($3::text[])
               AND (cardinality($2) = 0 OR agent = ANY($4::text[]))
             ORDER BY created_at LIMIT $1),
       EXISTS (SELECT FROM trunks WHERE waiting > 0)

-- name: vacuum
VACUUM (SKIP_LOCKED, TRUNCATE false, INDEX_CLEANUP on) steps, open_calls, timers, head, buckets,
    trunks, lines

-- name: overflowing
SELECT name, waiting FROM buckets WHERE overflows

-- name: lanes_at
-- A customer's $2 calls are nearly always all at its own gate, and then no other line is read.
WITH here AS (SELECT lane, waiting FROM lines WHERE gate = $1)
SELECT ARRAY(
    SELECT lane FROM here
    UNION SELECT trunk FROM trunks WHERE trunk::jsonb - 0 ? $1
    UNION SELECT lane FROM lines
    WHERE (SELECT sum(waiting) FROM here) IS DISTINCT FROM $2::int AND lane::jsonb - 0 ? $1
)

-- name: shed
UPDATE open_calls SET due_at = now() WHERE id IN (
    SELECT id FROM open_calls WHERE status = 'waiting' AND id IN (
        SELECT id FROM open_calls WHERE status = 'waiting' AND lane = ANY($1::text[]) AND due_at > now()
        ORDER BY priority, queued_at OFFSET $2
    ) FOR UPDATE SKIP LOCKED
)

-- name: prune_limits
-- Under `head`, like every other write to these tables. A bucket at rest is the same as a new one.
SELECT FROM head FOR UPDATE;
DELETE FROM buckets WHERE rests_at < extract(epoch FROM now()) - 600 AND waiting = 0 AND running = 0;
DELETE FROM limit_samples WHERE at < now() - interval '1 day';
