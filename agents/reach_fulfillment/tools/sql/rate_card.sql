-- The warehouses, and the rates to one country, as JSON text.
SELECT
    (SELECT coalesce(json_agg(warehouses ORDER BY code), '[]')::text FROM shop.warehouses),
    (
        SELECT coalesce(json_agg(rates ORDER BY id), '[]')::text
        FROM shop.rates WHERE zone && ARRAY[$1, '*']
    )
