-- Those of the reservations or tasks $1, and those wanted. See reserve.sql for the order.
SELECT FROM shop.stock
WHERE (warehouse, sku) IN (
    SELECT warehouse, sku FROM shop.reservations JOIN shop.reserved_items ON reservation = id
    WHERE id = ANY ($1) OR task_id = ANY ($1)
    UNION SELECT * FROM unnest($2::text[], $3::text[])
)
ORDER BY sku, warehouse FOR NO KEY UPDATE
