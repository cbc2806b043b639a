WITH items AS (
    UPDATE shop.reserved_items SET released = true
    WHERE reservation = $1 AND NOT released AND ($2::text[] IS NULL OR warehouse = ANY ($2))
        AND NOT EXISTS (
            SELECT FROM shop.shipments
            WHERE shipments.reservation = $1 AND shipments.warehouse = reserved_items.warehouse
        )
    RETURNING warehouse, sku, quantity
), locked AS (
    SELECT sku, warehouse, quantity FROM shop.stock JOIN items USING (sku, warehouse)
    ORDER BY sku, warehouse FOR NO KEY UPDATE OF stock
), returned AS (
    UPDATE shop.stock SET available = available + quantity
    FROM locked WHERE (stock.sku, stock.warehouse) = (locked.sku, locked.warehouse)
    RETURNING quantity
)
SELECT coalesce(sum(quantity), 0)::bigint FROM returned
