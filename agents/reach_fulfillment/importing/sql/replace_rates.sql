WITH old AS (DELETE FROM shop.rates)
INSERT INTO shop.rates (
    carrier, service, origin, zone, max_km, max_kg, price, per_kg, days, working_days
)
SELECT carrier, service, origin, zone, max_km, max_kg, price, per_kg, days, working_days
FROM json_populate_recordset(NULL::shop.rates, $1)
