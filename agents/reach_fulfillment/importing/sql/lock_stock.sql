-- In the order that reserving uses, so that nothing deadlocks.
SELECT sku, warehouse, available FROM shop.stock ORDER BY sku, warehouse FOR NO KEY UPDATE
