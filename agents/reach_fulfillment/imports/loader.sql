-- name: held
SELECT sku, warehouse, sum(held)::bigint, array_agg(DISTINCT task_id) FILTER (WHERE task_id > '')
FROM shop.reserved_items JOIN shop.reservations ON id = reservation
WHERE held > 0 GROUP BY sku, warehouse

-- name: lock_imports
SELECT pg_advisory_xact_lock(hashtext('reach shop import'))

-- name: lock_stock
-- In the order that reserving uses, so that nothing deadlocks.
SELECT sku, warehouse, on_hand FROM shop.stock ORDER BY sku, warehouse FOR NO KEY UPDATE

-- name: products
SELECT sku, name, aliases, price, weight_kg, substitute FROM shop.products

-- name: rates
SELECT carrier, service, origin, zone, max_km, max_kg, price, per_kg, days, working_days
FROM shop.rates ORDER BY id

-- name: receipts
SELECT fingerprint, at FROM shop.receipts

-- name: remove_products
DELETE FROM shop.products
WHERE sku IN (SELECT sku FROM json_populate_recordset(NULL::shop.products, $1))

-- name: remove_stock
-- Orders hold none of them, and the ledger keeps their history.
WITH gone AS (
    SELECT sku, warehouse FROM json_populate_recordset(NULL::shop.stock, $1)
), settled AS (
    DELETE FROM shop.reserved_items WHERE (sku, warehouse) IN (TABLE gone)
)
DELETE FROM shop.stock WHERE (sku, warehouse) IN (TABLE gone)

-- name: remove_warehouses
DELETE FROM shop.warehouses
WHERE code IN (SELECT code FROM json_populate_recordset(NULL::shop.warehouses, $1))

-- name: replace_rates
WITH old AS (DELETE FROM shop.rates)
INSERT INTO shop.rates (
    carrier, service, origin, zone, max_km, max_kg, price, per_kg, days, working_days
)
SELECT carrier, service, origin, zone, max_km, max_kg, price, per_kg, days, working_days
FROM json_populate_recordset(NULL::shop.rates, $1)

-- name: save_movements
INSERT INTO shop.movements (sku, warehouse, kind, units, source, task_id)
SELECT sku, warehouse, kind, units, source, task_id
FROM json_populate_recordset(NULL::shop.movements, $1)

-- name: save_products
INSERT INTO shop.products (sku, name, aliases, price, weight_kg, substitute)
SELECT sku, name, aliases, price, weight_kg, substitute
FROM json_populate_recordset(NULL::shop.products, $1)
ON CONFLICT (sku) DO UPDATE SET (name, aliases, price, weight_kg, substitute) = (
    excluded.name, excluded.aliases, excluded.price, excluded.weight_kg, excluded.substitute
)

-- name: save_receipts
INSERT INTO shop.receipts (fingerprint) SELECT DISTINCT unnest($1::text[])
ON CONFLICT (fingerprint) DO UPDATE SET at = now()

-- name: save_stock
INSERT INTO shop.stock (sku, warehouse, on_hand)
SELECT sku, warehouse, on_hand FROM json_populate_recordset(NULL::shop.stock, $1)
ON CONFLICT (sku, warehouse) DO UPDATE SET on_hand = excluded.on_hand

-- name: save_warehouses
INSERT INTO shop.warehouses (
    code, country, latitude, longitude, timezone, cutoff, working_days,
    street, town, region, postcode, phone
)
SELECT
    code, country, latitude, longitude, timezone, cutoff, working_days,
    street, town, region, postcode, phone
FROM json_populate_recordset(NULL::shop.warehouses, $1)
ON CONFLICT (code) DO UPDATE SET (
    country, latitude, longitude, timezone, cutoff, working_days,
    street, town, region, postcode, phone
) = (
    excluded.country, excluded.latitude, excluded.longitude,
    excluded.timezone, excluded.cutoff, excluded.working_days,
    excluded.street, excluded.town, excluded.region, excluded.postcode, excluded.phone
)

-- name: warehouses
SELECT
    code, country, latitude, longitude, timezone, cutoff, working_days,
    street, town, region, postcode, phone
FROM shop.warehouses
