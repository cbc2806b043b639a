-- Their reservations are all shipped or released, and shipments keep their own list of items.
WITH gone AS (
    SELECT sku, warehouse FROM json_populate_recordset(NULL::shop.stock, $1)
), settled AS (
    DELETE FROM shop.reserved_items WHERE (sku, warehouse) IN (TABLE gone)
)
DELETE FROM shop.stock WHERE (sku, warehouse) IN (TABLE gone)
