-- name: rate_card
-- The warehouses, and the rates to one country, as JSON text.
SELECT
    (SELECT coalesce(json_agg(warehouses ORDER BY code), '[]')::text FROM shop.warehouses),
    (
        SELECT coalesce(json_agg(rates ORDER BY id), '[]')::text
        FROM shop.rates WHERE zone && ARRAY[$1, '*']
    )

-- name: create_shipment
INSERT INTO shop.shipments (
    id, task_id, reservation, tracking, warehouse, carrier, service,
    items, weight_kg, cost, leaves, arrives, destination
)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
ON CONFLICT DO NOTHING

-- name: void_shipment
-- The audit trail keeps the record.
DELETE FROM shop.shipments WHERE tracking = $1 RETURNING true
