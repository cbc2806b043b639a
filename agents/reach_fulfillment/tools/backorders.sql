-- name: add_backorder
INSERT INTO shop.backorders (id, task_id, items, warehouses) VALUES ($1, $2, $3, $4)
ON CONFLICT DO NOTHING

-- name: remove_backorder
DELETE FROM shop.backorders WHERE id = $1 RETURNING true

-- name: waiting
-- The oldest order first, as tasks' ids sort by time.
SELECT id, task_id, to_json(backorders) AS claim FROM shop.backorders ORDER BY task_id COLLATE "C"
