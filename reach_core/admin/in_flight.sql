-- name: tasks_in
SELECT workflow || '.' || state, count(*) FROM tasks
WHERE NOT final AND workflow || '.' || state = ANY($1::text[]) GROUP BY 1

-- name: steps_of
SELECT agent, count(*) FROM steps WHERE agent = ANY($1::text[]) GROUP BY 1

-- name: post_to_state
INSERT INTO timers
SELECT id, now(), $2, $3 FROM tasks WHERE NOT final AND workflow || '.' || state = ANY($1::text[])

-- name: post_to_steps
INSERT INTO timers
SELECT task_id, now(), 'reassign', $2 FROM (SELECT DISTINCT task_id FROM steps WHERE agent = $1) owed

-- name: post_rename
INSERT INTO timers
SELECT id, now(), 'rename_state', $2 FROM (
    SELECT id FROM tasks WHERE NOT final AND workflow || '.' || state = $1
    UNION SELECT task_id FROM steps WHERE type = $1
) concerned

-- name: unsent_calls
SELECT agent, tool, count(*), bool_or(target IS NOT NULL OR status = 'approval') FROM open_calls
WHERE role = 'call' AND status NOT IN ('running', 'holding', 'question', 'child', 'event', 'sleeping')
GROUP BY 1, 2 ORDER BY 1, 2

-- name: bind_approvals
-- Those that were stored without their target. We hold `head`, and so must wait for no other lock.
UPDATE open_calls SET target = $2 WHERE id IN (
    SELECT id FROM open_calls WHERE tool = $1 AND status = 'approval' AND target IS NULL
    FOR UPDATE SKIP LOCKED
)

-- name: writes_that_rest_on
SELECT name, count(*)
FROM tasks t JOIN calls c ON c.task_id = t.id, unnest(ARRAY[c.tool, field_of(c.undo, 'tool')]) name
WHERE NOT t.final AND t.has_calls AND c.effect = 'write' AND c.source IS NOT NULL
  AND name = ANY($1::text[])
GROUP BY 1 ORDER BY 1
