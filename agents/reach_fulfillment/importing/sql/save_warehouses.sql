INSERT INTO shop.warehouses (code, country, latitude, longitude, timezone, cutoff, working_days)
SELECT code, country, latitude, longitude, timezone, cutoff, working_days
FROM json_populate_recordset(NULL::shop.warehouses, $1)
ON CONFLICT (code) DO UPDATE SET (country, latitude, longitude, timezone, cutoff, working_days) = (
    excluded.country, excluded.latitude, excluded.longitude,
    excluded.timezone, excluded.cutoff, excluded.working_days
)
