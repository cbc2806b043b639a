-- name: list
SELECT name, role, agent, created_at FROM tokens WHERE revoked_at IS NULL ORDER BY name COLLATE "C"

-- name: create_token
INSERT INTO tokens AS t VALUES ($1, $2, $3, $4, now())
ON CONFLICT (name) DO UPDATE SET (hash, role, agent, created_at, revoked_at) = ($2, $3, $4, now(), NULL)
WHERE CASE WHEN t.hash = $2 THEN t.revoked_at IS NULL ELSE $5 OR t.revoked_at IS NOT NULL END
RETURNING true

-- name: revoke_token
UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE name = $1 RETURNING true
