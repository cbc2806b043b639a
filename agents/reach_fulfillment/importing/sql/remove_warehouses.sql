DELETE FROM shop.warehouses
WHERE code IN (SELECT code FROM json_populate_recordset(NULL::shop.warehouses, $1))
