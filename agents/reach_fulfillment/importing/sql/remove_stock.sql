-- Orders hold none of them, and the ledger keeps their history.
WITH gone AS (
    SELECT sku, warehouse FROM json_populate_recordset(NULL::shop.stock, $1)
), settled AS (
    DELETE FROM shop.reserved_items WHERE (sku, warehouse) IN (TABLE gone)
)
DELETE FROM shop.stock WHERE (sku, warehouse) IN (TABLE gone)
