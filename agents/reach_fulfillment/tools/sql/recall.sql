-- Once for each dispatch. See reserve.sql for the locks.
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
