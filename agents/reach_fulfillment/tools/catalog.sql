-- name: catalog_page
-- One statement, so that the page belongs to the version. It is empty if $1 is that version.
SELECT version::text, (
    SELECT coalesce(json_agg(page ORDER BY sku), '[]')
    FROM (
        SELECT sku, name, aliases, price::text, (
            SELECT coalesce(json_object_agg(word, kept_at ORDER BY word), '{}')
            FROM shop.learned_aliases WHERE learned_aliases.sku = products.sku
        ) AS learned
        FROM shop.products
        WHERE sku > $2 AND version::text IS DISTINCT FROM $1
        ORDER BY sku LIMIT $3
    ) AS page
) AS products, ARRAY(SELECT DISTINCT country FROM shop.warehouses ORDER BY 1) AS home
FROM shop.catalog

-- name: learn_alias
INSERT INTO shop.learned_aliases (word, sku) VALUES ($1, $2)
ON CONFLICT (word) DO UPDATE SET sku = excluded.sku, kept_at = excluded.kept_at
WHERE learned_aliases.sku <> excluded.sku
