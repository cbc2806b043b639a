-- name: entries
SELECT task_id, seq, kind, type, agent, cause, at, event_id,
       CASE WHEN event_id IS NOT NULL OR type IN ('spawned', 'respawned') THEN data END
FROM events WHERE task_id = ANY($1::text[]) ORDER BY task_id, seq

-- name: children
SELECT parent_id, id, workflow, key, input, created_at, final,
       EXISTS (SELECT FROM timers WHERE task_id = t.id AND kind = 'parent_failed')
FROM tasks t WHERE parent_id = ANY($1::text[]) AND workflow <> '' ORDER BY id

-- name: ancestors
WITH RECURSIVE line AS (
    SELECT id AS task_id, parent_id FROM tasks WHERE id = ANY($1::text[])
    UNION ALL
    SELECT task_id, (SELECT parent_id FROM tasks WHERE id = line.parent_id) FROM line
    WHERE parent_id IS NOT NULL
)
SELECT task_id, ancestor.* FROM line, LATERAL (
    SELECT id, workflow, state, final,
           (SELECT at FROM events WHERE task_id = t.id AND seq = t.entered),
           CASE WHEN children > 0 THEN children_since END
    FROM tasks t WHERE id = line.parent_id OFFSET 0
) ancestor
