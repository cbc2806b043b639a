INSERT INTO shop.shipments (
    id, task_id, reservation, tracking, warehouse, carrier, service,
    items, weight_kg, cost, leaves, arrives, destination
)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
ON CONFLICT DO NOTHING
