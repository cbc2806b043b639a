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
