SELECT code, country, latitude, longitude, timezone, cutoff, working_days FROM shop.warehouses
