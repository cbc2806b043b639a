-- All or nothing: a shortage breaks never_oversold, and an unknown product breaks stocked.
-- A repeated id inserts nothing, and so takes nothing.
WITH reservation AS (
    INSERT INTO shop.reservations (id, task_id) VALUES ($1, $2)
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
)
-- Both from the locked row: the constraint is first tried on the row as the statement found it.
UPDATE shop.stock SET on_hand = shelves.on_hand, reserved = shelves.reserved + quantity
FROM shelves WHERE (stock.sku, stock.warehouse) = (shelves.sku, shelves.warehouse)
