-- name: result
SELECT agent, tool, args, result FROM calls
WHERE id = $1 AND result IS NOT NULL AND (task_id = $2 OR task_id IS NULL AND $2 IS NULL AND agent = $3)
