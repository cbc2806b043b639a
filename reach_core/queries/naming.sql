-- name: named
-- An id goes before a name, and a real task before a test.
SELECT id, workflow FROM (
    SELECT id, workflow, 0 AS rank FROM tasks WHERE id = $1
    UNION
    SELECT task_id, (SELECT workflow FROM tasks WHERE id = task_id), 1 + test::int FROM names
    WHERE name IN ($1, $2) AND space NOT LIKE '#event%' AND space <> '#early'
) found
ORDER BY rank FETCH FIRST 1 ROW WITH TIES
