-- name: list
SELECT id, pg_column_size(about) FROM inbox
WHERE CASE WHEN $1 THEN closed_at IS NOT NULL ELSE closed_at IS NULL END
  AND ($2::text IS NULL OR task_id = $2) AND ($3::text IS NULL OR kind = $3)
  AND ($4::text IS NULL OR id > $4)
ORDER BY id LIMIT $5

-- name: latest
SELECT id, pg_column_size(about) FROM inbox
WHERE closed_at IS NOT NULL
  AND ($1::text IS NULL OR task_id = $1) AND ($2::text IS NULL OR kind = $2)
  AND ($3::text IS NULL OR (closed_at, id) < ((SELECT closed_at FROM inbox WHERE id = $3), $3))
ORDER BY closed_at DESC, id DESC LIMIT $4

-- name: items
SELECT inbox.* FROM unnest($1::text[]) WITH ORDINALITY wanted (id, place)
JOIN inbox USING (id) ORDER BY place

-- name: item
SELECT * FROM inbox WHERE id = $1
