-- name: store
UPDATE processes SET troubles = $2::text::jsonb WHERE id = $1
