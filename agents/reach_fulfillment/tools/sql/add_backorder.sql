INSERT INTO shop.backorders (id, task_id, items, warehouses) VALUES ($1, $2, $3, $4)
ON CONFLICT DO NOTHING
