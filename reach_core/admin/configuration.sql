-- name: latest
SELECT version, config FROM configs ORDER BY version DESC LIMIT 1

-- name: store
INSERT INTO configs (config, applied_by) VALUES ($1, $2) RETURNING version

-- name: forget_agents
WITH unpaused AS (DELETE FROM pauses WHERE agent <> ALL($2::text[]) AND agent NOT LIKE '*%'),
     dropped AS (DELETE FROM backfills WHERE agent <> ALL($2::text[]))
DELETE FROM subscriptions WHERE agent = ANY($1::text[])

-- name: backfill
INSERT INTO backfills SELECT $1, $2, position, $3 FROM head

-- name: pauses
SELECT ARRAY(SELECT agent FROM pauses)

-- name: set_pauses
WITH resumed AS (DELETE FROM pauses WHERE agent <> ALL($1::text[]))
INSERT INTO pauses SELECT unnest($1::text[]) ON CONFLICT DO NOTHING
