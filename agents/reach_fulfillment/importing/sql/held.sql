SELECT sku, warehouse, sum(held)::bigint, array_agg(DISTINCT task_id) FILTER (WHERE task_id > '')
FROM shop.reserved_items JOIN shop.reservations ON id = reservation
WHERE held > 0 GROUP BY sku, warehouse
