-- name: survey
-- $1, $2: the lines that this transaction touched; $3: how many of a row to see; $4: the lookahead.
WITH clock AS MATERIALIZED (SELECT extract(epoch FROM clock_timestamp())::float8 AS now),
     queues AS (SELECT trunk, priority FROM trunks WHERE trunk > '' AND waiting > 0)
SELECT now,
       ARRAY(SELECT (trunk, priority) FROM queues),
       ARRAY(SELECT l FROM queues q, LATERAL (
                 SELECT l FROM lines l WHERE gate = '' AND trunk = q.trunk AND priority = q.priority
                 ORDER BY ticket, since LIMIT $3) front),
       ARRAY(SELECT l FROM lines l WHERE opens_at <= now + $4 ORDER BY opens_at LIMIT $3),
       ARRAY(SELECT l FROM unnest($1::text[], $2::smallint[]) t (lane, priority), LATERAL (
                 SELECT l FROM lines l WHERE lane = t.lane AND priority = t.priority OFFSET 0) found),
       (SELECT opens_at FROM lines WHERE opens_at > now + $4 ORDER BY opens_at LIMIT 1)
FROM clock

-- name: shelved
-- The first $4 of each row, and the lines that have a claim on the gates $5.
SELECT ARRAY(SELECT l FROM unnest($1::text[], $2::text[], $3::smallint[]) r (gate, trunk, priority),
             LATERAL (SELECT l FROM lines l
                      WHERE gate = r.gate AND trunk = r.trunk AND priority = r.priority
                      ORDER BY ticket, since LIMIT $4) front),
       ARRAY(SELECT l FROM buckets b, LATERAL (SELECT l FROM lines l WHERE lane = b.claimant OFFSET 0) found
             WHERE b.name = ANY($5::text[]) AND b.claimant IS NOT NULL)
