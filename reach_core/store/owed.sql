-- name: steps
SELECT agent, CASE WHEN t.id IS NOT NULL THEN 'tests'
                   WHEN status IN ('running', 'dead') THEN status ELSE 'backlog' END, count(*)
FROM steps LEFT JOIN tasks t ON t.id = task_id AND t.test GROUP BY 1, 2
