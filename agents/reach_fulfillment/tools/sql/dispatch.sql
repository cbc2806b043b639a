-- All or nothing: units that nothing holds break was_reserved, or accounted.
-- A repeated id takes nothing. See reserve.sql for the locks.
WITH call AS (
    INSERT INTO shop.dispatches (id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id
), leaving AS (
    SELECT holder, warehouse, sku, sum(units) AS units
    FROM call, unnest($2::text[], $3::text[], $4::text[], $5::bigint[])
        AS _ (holder, warehouse, sku, units)
    GROUP BY 1, 2, 3
), shelves AS (
    SELECT * FROM shop.stock WHERE (sku, warehouse) IN (SELECT sku, warehouse FROM leaving)
    ORDER BY sku, warehouse FOR NO KEY UPDATE
), items AS (
    SELECT item.*, holder, units, task_id, created_at
    FROM leaving JOIN shelves USING (warehouse, sku)
    JOIN shop.reserved_items AS item USING (warehouse, sku)
    JOIN shop.reservations ON id = reservation AND holder IN (id, task_id)
    WHERE id = ANY ($2) OR task_id = ANY ($2)
    FOR NO KEY UPDATE OF item
), shares AS (
    -- A task's earliest reservation gives first.
    SELECT *, least(held, units + held - sum(held) OVER (
        PARTITION BY holder, warehouse, sku ORDER BY created_at, reservation
    )) AS share
    FROM items
), taken AS (
    SELECT reservation, warehouse, sku, task_id, held, dispatched, sum(share) AS units
    FROM shares WHERE share > 0 GROUP BY 1, 2, 3, 4, 5, 6
), gone AS (
    UPDATE shop.reserved_items AS item
    SET held = taken.held - units, dispatched = taken.dispatched + units
    FROM taken
    WHERE (item.reservation, item.warehouse, item.sku)
        = (taken.reservation, taken.warehouse, taken.sku)
), emptied AS (
    UPDATE shop.stock SET on_hand = shelves.on_hand - units, reserved = shelves.reserved - units
    FROM shelves
    JOIN (SELECT sku, warehouse, sum(units) AS units FROM taken GROUP BY 1, 2) AS _
        USING (sku, warehouse)
    WHERE (stock.sku, stock.warehouse) = (shelves.sku, shelves.warehouse)
)
INSERT INTO shop.movements (sku, warehouse, kind, units, task_id, dispatch, reservation)
SELECT sku, warehouse, 'dispatch', -units, task_id, $1, reservation FROM taken
UNION ALL
SELECT sku, warehouse, 'dispatch', -units, NULL, $1, NULL
FROM leaving LEFT JOIN (
    SELECT holder, warehouse, sku, sum(held) AS held FROM items GROUP BY 1, 2, 3
) AS _ USING (holder, warehouse, sku)
WHERE units > coalesce(held, 0)
