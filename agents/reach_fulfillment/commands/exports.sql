-- name: stock
SELECT sku, warehouse, on_hand, reserved, available FROM shop.stock ORDER BY sku, warehouse

-- name: movements
-- Not `units` or `change`, or an import would take this for stock.
SELECT at, sku, warehouse, kind, moved, balance, source, task FROM (
    SELECT at, sku, warehouse, kind, units AS moved,
        (sum(units) OVER (PARTITION BY sku, warehouse ORDER BY id))::bigint AS balance,
        source, task_id AS task, id
    FROM shop.movements
) AS ledger
WHERE $1::timestamptz IS NULL OR at >= $1
ORDER BY id
