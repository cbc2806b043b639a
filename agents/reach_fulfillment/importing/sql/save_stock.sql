INSERT INTO shop.stock (sku, warehouse, on_hand)
SELECT sku, warehouse, on_hand FROM json_populate_recordset(NULL::shop.stock, $1)
ON CONFLICT (sku, warehouse) DO UPDATE SET on_hand = excluded.on_hand
