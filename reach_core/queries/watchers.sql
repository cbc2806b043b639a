-- name: head
SELECT position FROM head

-- name: pruned
SELECT position FROM pruned

-- name: exists
SELECT true FROM tasks WHERE id = $1

-- name: time_at
SELECT at FROM events WHERE position >= $1 ORDER BY position LIMIT 1

-- name: transitions
SELECT position, task_id, split_part(type, '.', 1) AS workflow, previous AS "from",
       split_part(type, '.', 2) AS "to", agent, at, test
FROM events
WHERE position > $1 AND position <= $2 AND kind = 'move'
  AND ($3::text IS NULL OR task_id = $3) AND ($4::text[] IS NULL OR type = ANY($4))
ORDER BY position LIMIT $5
