-- name: set
WITH spent AS (
    DELETE FROM precedents
    WHERE likeness <> $1 AND decided_at < (SELECT coalesce(min(started_at), now()) FROM steps)
)
INSERT INTO precedents VALUES ($1, $2, $3, clock_timestamp())
ON CONFLICT (likeness) DO UPDATE SET (decision, decided_by, decided_at) = ($2, $3, clock_timestamp())

-- name: open_conflicts
SELECT * FROM inbox WHERE closed_at IS NULL AND kind = 'conflict' AND id > $1 ORDER BY id LIMIT 200
