INSERT INTO shop.movements (sku, warehouse, kind, units, source, task_id)
SELECT sku, warehouse, kind, units, source, task_id
FROM json_populate_recordset(NULL::shop.movements, $1)
