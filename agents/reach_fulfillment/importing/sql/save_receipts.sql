INSERT INTO shop.receipts (fingerprint) SELECT DISTINCT unnest($1::text[])
ON CONFLICT (fingerprint) DO UPDATE SET at = now()
