-- name: lag
SELECT c.position, h.position FROM census_cursor c, head h

-- name: lock
SELECT position FROM census_cursor FOR UPDATE

-- name: follow
-- OFFSET 0 keeps each look-up on its index, whatever the statistics say.
WITH moved AS (
    SELECT t.*, was.state AS previous
    FROM (
        SELECT DISTINCT task_id FROM events WHERE position > $1 AND position <= $2 AND kind = 'move'
    ) e
    CROSS JOIN LATERAL (
        SELECT id, workflow, state, test, created_at FROM tasks WHERE id = e.task_id OFFSET 0
    ) t
    LEFT JOIN LATERAL (SELECT state FROM census WHERE id = e.task_id OFFSET 0) was ON true
    WHERE t.state IS DISTINCT FROM was.state
), placed AS (
    INSERT INTO census SELECT id, workflow, state, test, created_at FROM moved
    ON CONFLICT (id) DO UPDATE SET state = excluded.state
), counted AS (
    INSERT INTO state_counts AS c
    SELECT workflow, change.state, sum(step), sum(step * test::int)
    FROM moved, LATERAL (VALUES (state, 1), (previous, -1)) change (state, step)
    WHERE change.state IS NOT NULL GROUP BY 1, 2
    ON CONFLICT (workflow, state)
    DO UPDATE SET tasks = c.tasks + excluded.tasks, tests = c.tests + excluded.tests
)
UPDATE census_cursor SET position = $2

-- name: remove
WITH gone AS (DELETE FROM census WHERE id = ANY($1::text[]) RETURNING workflow, state, test)
UPDATE state_counts c SET tasks = c.tasks - g.tasks, tests = c.tests - g.tests
FROM (SELECT workflow, state, count(*) AS tasks, sum(test::int) AS tests FROM gone GROUP BY 1, 2) g
WHERE (c.workflow, c.state) = (g.workflow, g.state)
