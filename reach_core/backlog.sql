-- name: owed
SELECT ARRAY(SELECT (agent, count(*)) FROM steps GROUP BY agent)
