-- name: last_moved
-- The shelf of the product $1 that moved last.
SELECT sku, warehouse, on_hand, reserved, available FROM shop.stock
WHERE (sku, warehouse) = (
    SELECT sku, warehouse FROM shop.movements WHERE sku = $1 ORDER BY id DESC LIMIT 1
)

-- name: returnable
-- Of the product $2, what the order $1 took and has not sent back, and where it left from.
SELECT
    coalesce(sum(dispatched), 0)::bigint - (
        SELECT coalesce(sum(units), 0)::bigint FROM shop.movements
        WHERE kind = 'return' AND (task_id, sku) = ($1, $2)
    ),
    array_agg(DISTINCT warehouse)
FROM shop.reservations JOIN shop.reserved_items ON reservation = id
WHERE (task_id, sku) = ($1, $2) AND dispatched > 0
