-- name: list
SELECT * FROM tasks
WHERE workflow <> '' AND ($1::text IS NULL OR workflow = $1) AND ($2::text IS NULL OR state = $2)
  AND ($3::text IS NULL OR id = ANY(ARRAY(SELECT task_id FROM names WHERE name = $3 AND space <> '#event')))
  AND ($4::text IS NULL OR parent_id = $4) AND ($5::text IS NULL OR id < $5)
  AND ($6::timestamptz IS NULL OR created_at >= $6) AND ($7::timestamptz IS NULL OR created_at < $7)
ORDER BY id DESC LIMIT $8

-- name: task
SELECT * FROM tasks WHERE id = $1

-- name: events
SELECT seq, kind, type, agent, cause, data, at FROM events WHERE task_id = $1 ORDER BY seq LIMIT $2

-- name: calls
SELECT id, tool, agent, step, effect, CASE WHEN error IS NULL THEN 'done' ELSE 'failed' END AS status,
       source, args, error, tries, undo_state IS NOT DISTINCT FROM 'done' AS undone,
       created_at, started_at, finished_at
FROM calls WHERE task_id = $1
UNION ALL
SELECT id, tool, agent, step, effect, status, NULL, args, NULL, tries, false,
       created_at, started_at, NULL
FROM open_calls WHERE task_id = $1
ORDER BY created_at LIMIT $2

-- name: steps
SELECT agent, seq, type, status, failures FROM steps WHERE task_id = $1 ORDER BY seq, agent LIMIT $2
