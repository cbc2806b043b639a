-- All or nothing: a shortage breaks never_oversold, and an unknown product breaks stocked.
-- A repeated id inserts nothing, and so takes nothing.
WITH reservation AS (
    INSERT INTO shop.reservations (id, task_id) VALUES ($1, $2)
    ON CONFLICT DO NOTHING RETURNING id
), items AS (
    INSERT INTO shop.reserved_items (reservation, warehouse, sku, quantity)
    SELECT id, wanted.* FROM reservation, unnest($3::text[], $4::text[], $5::bigint[]) AS wanted
    RETURNING warehouse, sku, quantity
), locked AS (
    -- In the same order as release.sql, so that nothing deadlocks.
    SELECT sku, warehouse, quantity FROM shop.stock JOIN items USING (sku, warehouse)
    ORDER BY sku, warehouse FOR NO KEY UPDATE OF stock
)
UPDATE shop.stock SET available = available - quantity
FROM locked WHERE (stock.sku, stock.warehouse) = (locked.sku, locked.warehouse)
