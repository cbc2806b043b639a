SELECT sku, warehouse, on_hand, reserved, available FROM shop.stock ORDER BY sku, warehouse
