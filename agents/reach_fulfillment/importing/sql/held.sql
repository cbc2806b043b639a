SELECT sku, warehouse, reserved FROM shop.stock WHERE reserved > 0
