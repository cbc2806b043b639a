-- name: steps
SELECT agent, CASE WHEN status IN ('running', 'dead') THEN status ELSE 'backlog' END, count(*)
FROM steps GROUP BY 1, 2
