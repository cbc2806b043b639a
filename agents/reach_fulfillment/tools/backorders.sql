-- name: add_backorder
INSERT INTO shop.backorders (id, task_id, items, warehouses) VALUES ($1, $2, $3, $4)
ON CONFLICT DO NOTHING

-- name: remove_backorder
DELETE FROM shop.backorders WHERE id = $1 RETURNING true

-- name: ready_backorders
-- Oldest first, as far as the stock goes. One that cannot be filled holds back no other.
WITH needs AS (
    SELECT id, task_id, created_at, item.key AS sku, item.value::bigint AS quantity, (
        SELECT coalesce(sum(available), 0) FROM shop.stock
        WHERE sku = item.key AND warehouse = ANY (warehouses)
    ) AS supply
    FROM shop.backorders, jsonb_each_text(items) AS item
), queued AS (
    SELECT *, sum(quantity) OVER (PARTITION BY sku ORDER BY created_at, id) AS claimed
    FROM needs WHERE id NOT IN (SELECT id FROM needs WHERE quantity > supply)
)
SELECT id AS backorder, task_id FROM queued
GROUP BY id, task_id, created_at HAVING bool_and(claimed <= supply)
ORDER BY created_at LIMIT 1000
