INSERT INTO shop.learned_aliases (word, sku) VALUES ($1, $2)
ON CONFLICT (word) DO UPDATE SET sku = excluded.sku, kept_at = excluded.kept_at
WHERE learned_aliases.sku <> excluded.sku
