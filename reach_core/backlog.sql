-- name: full
SELECT ARRAY(SELECT (agent, count(*)) FROM steps GROUP BY agent HAVING count(*) >= $1)
