-- name: stock_levels
-- One JSON value, which the core reads faster than a row for each product. Decimals go as text.
-- The claims are the backorders that came in before the task $2, as ids sort by time.
SELECT json_build_object(
    'products', coalesce(json_object_agg(sku, product), '{}'),
    'claims', (
        SELECT coalesce(json_agg(backorders ORDER BY task_id COLLATE "C"), '[]')
        FROM shop.backorders
        WHERE items ?| array_agg(product.sku) AND ($2::text IS NULL OR task_id COLLATE "C" < $2)
    )
)
FROM (
    SELECT sku, name, price::text, weight_kg::text, substitute, (
        SELECT coalesce(json_object_agg(warehouse, available), '{}')
        FROM shop.stock WHERE stock.sku = products.sku
    ) AS available
    FROM shop.products
    WHERE sku = ANY (ARRAY(
        -- OFFSET keeps it a look-up for each. As a join, it would read the whole catalog.
        SELECT unnest(ARRAY[sku, substitute]) FROM unnest($1::text[]) AS asked, LATERAL (
            SELECT * FROM shop.products WHERE upper(sku) = upper(asked COLLATE "C") OFFSET 0
        ) AS found
    ))
) AS product

-- name: low_stock
SELECT sku, name, sum(available)::bigint AS available
FROM shop.stock JOIN shop.products USING (sku)
GROUP BY sku, name HAVING sum(available) <= $1
ORDER BY sku LIMIT 10000

-- name: reserve
-- All or nothing: a shortage breaks never_oversold, and an unknown product breaks stocked.
-- A repeated id inserts nothing, and so takes nothing. So does one for products that are
-- backordered, and it returns true, unless $6 says that the backorders have been allowed for.
WITH contested AS (
    SELECT NOT $6::boolean AND EXISTS (SELECT FROM shop.backorders WHERE items ?| $4::text[]) AS is_so
), reservation AS (
    INSERT INTO shop.reservations (id, task_id) SELECT $1, $2 FROM contested WHERE NOT is_so
    ON CONFLICT DO NOTHING RETURNING id
), items AS (
    INSERT INTO shop.reserved_items (reservation, warehouse, sku, quantity, held)
    SELECT id, warehouse, sku, quantity, quantity
    FROM reservation, unnest($3::text[], $4::text[], $5::bigint[]) AS _ (warehouse, sku, quantity)
    RETURNING warehouse, sku, quantity
), shelves AS (
    -- Every writer locks shelves in this order, and before their reserved items: none deadlocks.
    SELECT stock.*, quantity FROM shop.stock JOIN items USING (sku, warehouse)
    ORDER BY sku, warehouse FOR NO KEY UPDATE OF stock
), taken AS (
    -- Both from the locked row: the constraint is first tried on the row as the statement found it.
    UPDATE shop.stock SET on_hand = shelves.on_hand, reserved = shelves.reserved + quantity
    FROM shelves WHERE (stock.sku, stock.warehouse) = (shelves.sku, shelves.warehouse)
)
SELECT is_so FROM contested

-- name: is_reserved
SELECT EXISTS (SELECT FROM shop.reservations WHERE id = $1)

-- name: lock_shelves
-- Those of the reservations or tasks $1, and of the SKUs $2. See `reserve` for the order.
SELECT FROM shop.stock
WHERE (warehouse, sku) IN (
    SELECT warehouse, sku FROM shop.reservations JOIN shop.reserved_items ON reservation = id
    WHERE id = ANY ($1) OR task_id = ANY ($1)
    UNION SELECT warehouse, sku FROM shop.stock WHERE sku = ANY ($2)
)
ORDER BY sku, warehouse FOR NO KEY UPDATE

-- name: release
-- $2 are reservations or tasks. A repeated id frees nothing. See `reserve` for the locks.
WITH call AS (
    INSERT INTO shop.releases VALUES ($1) ON CONFLICT DO NOTHING RETURNING id
), named AS (
    SELECT reservation, warehouse, sku
    FROM shop.reservations JOIN shop.reserved_items ON reservation = id
    WHERE (id = ANY ($2) OR task_id = ANY ($2)) AND ($3::text[] IS NULL OR warehouse = ANY ($3))
        AND EXISTS (TABLE call)
), shelves AS (
    SELECT * FROM shop.stock WHERE (sku, warehouse) IN (SELECT sku, warehouse FROM named)
    ORDER BY sku, warehouse FOR NO KEY UPDATE
), items AS (
    SELECT item.* FROM shop.reserved_items AS item
    JOIN named USING (reservation, warehouse, sku) JOIN shelves USING (warehouse, sku)
    FOR NO KEY UPDATE OF item
), freed AS (
    UPDATE shop.reserved_items AS item SET held = 0 FROM items
    WHERE (item.reservation, item.warehouse, item.sku)
        = (items.reservation, items.warehouse, items.sku)
), restocked AS (
    UPDATE shop.stock SET on_hand = shelves.on_hand, reserved = shelves.reserved - units
    FROM shelves
    JOIN (SELECT sku, warehouse, sum(held) AS units FROM items GROUP BY 1, 2) AS _
        USING (sku, warehouse)
    WHERE (stock.sku, stock.warehouse) = (shelves.sku, shelves.warehouse)
)
SELECT coalesce(sum(held), 0)::bigint FROM items

-- name: dispatch
-- All or nothing: units that nothing holds break was_reserved, or accounted.
-- A repeated id takes nothing. See `reserve` for the locks.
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

-- name: recall
-- Once for each dispatch. See `reserve` for the locks.
WITH call AS (
    UPDATE shop.dispatches SET recalled = true WHERE id = $1 AND NOT recalled RETURNING id
), sent AS (
    SELECT reservation, warehouse, sku, task_id, -units AS units
    FROM shop.movements WHERE dispatch = $1 AND EXISTS (TABLE call)
), shelves AS (
    SELECT * FROM shop.stock WHERE (sku, warehouse) IN (SELECT sku, warehouse FROM sent)
    ORDER BY sku, warehouse FOR NO KEY UPDATE
), back AS (
    UPDATE shop.reserved_items AS item SET held = held + units, dispatched = dispatched - units
    FROM sent JOIN shelves USING (warehouse, sku)
    WHERE (item.reservation, item.warehouse, item.sku) = (sent.reservation, sent.warehouse, sent.sku)
    RETURNING sent.*
), restocked AS (
    UPDATE shop.stock SET on_hand = stock.on_hand + units, reserved = stock.reserved + units
    FROM (SELECT sku, warehouse, sum(units) AS units FROM back GROUP BY 1, 2) AS shelf
    WHERE (stock.sku, stock.warehouse) = (shelf.sku, shelf.warehouse)
), noted AS (
    INSERT INTO shop.movements (sku, warehouse, kind, units, task_id, dispatch, reservation)
    SELECT sku, warehouse, 'recall', units, task_id, $1, reservation FROM back
)
SELECT coalesce(sum(units), 0)::bigint FROM back
