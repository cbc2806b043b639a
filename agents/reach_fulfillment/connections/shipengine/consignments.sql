-- name: warehouses
SELECT coalesce(json_agg(warehouses ORDER BY code), '[]')::text FROM shop.warehouses
