-- name: measure
-- However many cores there are, about once a minute.
WITH old AS (DELETE FROM sizes WHERE at < now() - interval '1 day')
INSERT INTO sizes (bytes)
SELECT pg_database_size(current_database())
WHERE NOT EXISTS (SELECT FROM sizes WHERE at > now() - interval '55 seconds')
ON CONFLICT DO NOTHING

-- name: read
-- A few minutes say little about a day.
SELECT coalesce(last.bytes, pg_database_size(current_database())),
       CASE WHEN last.at - first.at >= interval '10 minutes'
            THEN ((last.bytes - first.bytes) * 86400.0 / extract(epoch FROM last.at - first.at))::bigint
       END
FROM (SELECT) one
LEFT JOIN (SELECT * FROM sizes ORDER BY at LIMIT 1) first ON true
LEFT JOIN (SELECT * FROM sizes ORDER BY at DESC LIMIT 1) last ON true
