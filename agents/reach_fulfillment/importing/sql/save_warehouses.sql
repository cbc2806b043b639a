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
