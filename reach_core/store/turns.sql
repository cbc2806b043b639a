-- name: without_a_turn
-- $2: how many priorities there are; $3 and $4: the most steps of each, and the most bytes.
SELECT address, rank, e.kind, s.type, e.agent,
       coalesce(e.data::text, rewinds_after(e.task_id, e.seq)), {task}
FROM (
    SELECT *, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before
    FROM generate_series(0, $2::int - 1) rank,
    LATERAL (
        SELECT ctid AS address, task_id, seq, type FROM steps
        WHERE status = 'ready' AND company IS NULL AND agent = $1 AND priority = rank
          AND turn IS NULL
        ORDER BY turn, task_id LIMIT $3 FOR UPDATE SKIP LOCKED
    ) s,
    LATERAL (
        SELECT (SELECT pg_column_size(input) + pg_column_size(changes) FROM tasks
                WHERE id = s.task_id)
             + (SELECT coalesce(pg_column_size(data), 0) FROM events
                WHERE task_id = s.task_id AND seq = s.seq) AS bytes
        OFFSET 0
    ) size
) s,
LATERAL (SELECT * FROM events WHERE task_id = s.task_id AND seq = s.seq OFFSET 0) e,
LATERAL (SELECT * FROM tasks WHERE id = s.task_id OFFSET 0) t
WHERE bytes_before < $4::int

-- name: last_turns
-- The turn of each value's last waiting step, or else the turn that is being served.
SELECT line.priority, line.key, coalesce(
    (SELECT turn FROM steps
     WHERE status = 'ready' AND fair_key = line.key AND agent = $1 AND priority = line.priority
     ORDER BY turn DESC LIMIT 1),
    (SELECT turn FROM steps
     WHERE status = 'ready' AND company IS NULL AND agent = $1 AND priority = line.priority
     ORDER BY turn LIMIT 1),
    0)
FROM unnest($2::smallint[], $3::bigint[]) line (priority, key)

-- name: set_turns
UPDATE steps SET fair_key = given.key, turn = given.turn
FROM unnest($1::tid[], $2::bigint[], $3::bigint[]) given (address, key, turn)
WHERE steps.ctid = given.address
