-- name: input
SELECT input, octet_length(input::text) + (
    SELECT coalesce(sum(octet_length(result::text)), 0) FROM calls WHERE task_id = $1
) AS bytes
FROM tasks WHERE id = $1

-- name: results
SELECT id, result FROM calls WHERE task_id = $1 AND result IS NOT NULL
