-- Units that are reserved but still on the shelf.
SELECT sku, warehouse, sum(quantity)::bigint FROM shop.reserved_items AS item
WHERE NOT released AND NOT EXISTS (
    SELECT FROM shop.shipments
    WHERE (reservation, warehouse) = (item.reservation, item.warehouse)
)
GROUP BY sku, warehouse
