-- name: subscribe
INSERT INTO subscriptions VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET patterns = $2
