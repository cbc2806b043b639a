-- name: list
SELECT * FROM inbox
WHERE CASE WHEN $1 THEN closed_at IS NOT NULL ELSE closed_at IS NULL END
  AND ($2::text IS NULL OR task_id = $2) AND ($3::text IS NULL OR kind = $3)
  AND ($4::text IS NULL OR id > $4)
ORDER BY id LIMIT $5

-- name: item
SELECT * FROM inbox WHERE id = $1
