-- $2 are reservations or tasks. A repeated id frees nothing. See reserve.sql for the locks.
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
