SELECT sku, name, price, weight_kg, substitute, (
    SELECT coalesce(json_object_agg(warehouse, available), '{}')
    FROM shop.stock WHERE stock.sku = products.sku
) AS available
FROM shop.products
WHERE sku = ANY ($1::text[] || ARRAY(SELECT substitute FROM shop.products WHERE sku = ANY ($1)))
