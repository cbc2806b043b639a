INSERT INTO shop.stock (sku, warehouse, available)
SELECT sku, warehouse, available FROM json_populate_recordset(NULL::shop.stock, $1)
ON CONFLICT (sku, warehouse) DO UPDATE SET available = excluded.available
