DELETE FROM shop.products
WHERE sku IN (SELECT sku FROM json_populate_recordset(NULL::shop.products, $1))
