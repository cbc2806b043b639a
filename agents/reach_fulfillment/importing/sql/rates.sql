SELECT carrier, service, origin, zone, max_km, max_kg, price, per_kg, days, working_days
FROM shop.rates ORDER BY id
