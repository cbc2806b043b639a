SELECT
    code, country, latitude, longitude, timezone, cutoff, working_days,
    street, town, region, postcode, phone
FROM shop.warehouses
