-- name: steps
-- Its first columns are those of a claim, from which a delivery is made.
SELECT s.agent, s.status, s.task_id, s.seq, coalesce(s.lease, 0),
       1 + s.failures + s.crashes, coalesce(s.started_at, now()) AS began, s.simulated, t.entered,
       s.crashes > 0, true, e.kind, s.type, e.agent, e.at,
       coalesce(e.data::text, rewinds_after(e.task_id, e.seq)), e.event_id,
       {task}
FROM steps s,
     LATERAL (SELECT * FROM events WHERE task_id = s.task_id AND seq = s.seq OFFSET 0) e,
     LATERAL (SELECT * FROM tasks WHERE id = s.task_id OFFSET 0) t
WHERE s.agent = $1 AND s.runs > 0 AND (s.task_id, s.agent, s.seq) > ($2, $1, $3)
ORDER BY s.task_id, s.agent, s.seq LIMIT $4

-- name: calls
-- What a rerun of step $3 of agent $2 can be answered from: a key can name any call of the task.
-- Payloads beyond $5 bytes are left out, the step's own last. $4: whether the step is a test.
WITH stored AS (
    SELECT id, agent, step, lease, tool, effect, trace_id, created_at, args, 'done' AS status,
           false AS doubt, started_at, finished_at, fetched_at, source, binding, error, result
    FROM calls
    WHERE task_id = $1 AND undo_state IS NULL AND ($4 OR NOT test)
      AND (source IS NOT NULL OR binding OR agent = $2 AND step = $3
           AND field_of(error, 'code') <> 'withdrawn')
    UNION ALL
    SELECT id, agent, step, lease, tool, effect, trace_id, created_at, args, status,
           doubt, NULL, NULL, NULL, NULL, false, NULL, NULL
    FROM open_calls WHERE task_id = $1
), sized AS (
    SELECT *, sum(octet_length(args::text) + coalesce(octet_length(result::text), 0)) OVER (
        ORDER BY (agent = $2 AND step = $3) IS NOT true, step IS NOT NULL, created_at, id
    ) <= $5 AS fits
    FROM stored WHERE id !~ '[~/]'  -- neither linked to another call, nor set aside
)
SELECT id, agent, step, lease, tool, effect, trace_id, created_at, status, doubt, started_at,
       finished_at, fetched_at, source, binding, error, now(),
       CASE WHEN fits THEN args END AS args, CASE WHEN fits THEN result END AS result
FROM sized ORDER BY created_at, id
