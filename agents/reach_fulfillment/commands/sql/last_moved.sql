-- The shelf of the product $1 that moved last.
SELECT sku, warehouse, on_hand, reserved, available FROM shop.stock
WHERE (sku, warehouse) = (
    SELECT sku, warehouse FROM shop.movements WHERE sku = $1 ORDER BY id DESC LIMIT 1
)
