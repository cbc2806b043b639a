SELECT sku, name, sum(available)::bigint AS available
FROM shop.stock JOIN shop.products USING (sku)
GROUP BY sku, name HAVING sum(available) <= $1
ORDER BY sku LIMIT 10000
