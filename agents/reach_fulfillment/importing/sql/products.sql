SELECT sku, name, aliases, price, weight_kg, substitute FROM shop.products
