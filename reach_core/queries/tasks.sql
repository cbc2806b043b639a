-- name: counts
SELECT * FROM state_counts WHERE tasks > 0 ORDER BY workflow, state

-- name: list
-- The newest of each state, merged. Written as a range of rows, it can only use the census's
-- index by state; given equalities, the planner may walk all ids in search of a rare state.
SELECT * FROM tasks WHERE id = ANY(ARRAY(
    SELECT newest.id FROM state_counts s, LATERAL (
        SELECT id FROM census c
        WHERE (workflow, state) >= (s.workflow, s.state)
          AND (workflow, state, id) < (s.workflow, s.state, coalesce($3::text, 'g'))
          AND ($4::timestamptz IS NULL OR created_at >= $4)
          AND ($5::timestamptz IS NULL OR created_at < $5)
          AND ($2::text IS NULL OR (SELECT state FROM tasks WHERE id = c.id) = $2)
        ORDER BY workflow DESC, state DESC, id DESC LIMIT $6
    ) newest
    WHERE s.tasks > 0 AND ($1::text IS NULL OR s.workflow = $1) AND ($2 IS NULL OR s.state = $2)
    ORDER BY newest.id DESC LIMIT $6
))
ORDER BY id DESC

-- name: list_related
-- The arrays are worked out first, so that a key or a parent is never sought by walking all ids.
SELECT * FROM tasks
WHERE workflow <> '' AND ($1::text IS NULL OR workflow = $1) AND ($2::text IS NULL OR state = $2)
  AND ($3::text IS NULL OR id < $3)
  AND ($4::timestamptz IS NULL OR created_at >= $4) AND ($5::timestamptz IS NULL OR created_at < $5)
  AND ($7::text IS NULL OR id = ANY(ARRAY(SELECT task_id FROM names WHERE name = $7 AND space <> '#event')))
  AND ($8::text IS NULL OR id = ANY(ARRAY(SELECT id FROM tasks WHERE parent_id = $8)))
ORDER BY id DESC LIMIT $6

-- name: task
SELECT * FROM tasks WHERE id = $1

-- name: steps
-- Each agent's next, before any that wait behind one.
SELECT * FROM (
    SELECT agent, seq, type, status, failures, count(*) OVER () AS owed FROM steps WHERE task_id = $1
    ORDER BY status = 'held', seq, agent LIMIT $2
) first
ORDER BY seq, agent
