INSERT INTO shop.products (sku, name, aliases, price, weight_kg, substitute)
SELECT sku, name, aliases, price, weight_kg, substitute
FROM json_populate_recordset(NULL::shop.products, $1)
ON CONFLICT (sku) DO UPDATE SET (name, aliases, price, weight_kg, substitute) = (
    excluded.name, excluded.aliases, excluded.price, excluded.weight_kg, excluded.substitute
)
