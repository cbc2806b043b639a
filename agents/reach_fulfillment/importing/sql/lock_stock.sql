-- In the order that reserving uses, so that nothing deadlocks.
SELECT sku, warehouse, on_hand FROM shop.stock ORDER BY sku, warehouse FOR NO KEY UPDATE
