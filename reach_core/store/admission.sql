-- name: buckets
SELECT ARRAY(SELECT b FROM buckets b WHERE name = ANY($1::text[])),
       ARRAY(SELECT wanted FROM unnest($2::text[]) wanted, LATERAL (
                 SELECT FROM open_calls WHERE lane = wanted AND status IN ('running', 'holding')
                 LIMIT 1) found)

-- name: waiters
SELECT line.lane, line.priority, c.id, extract(epoch FROM c.queued_at)::float8, c.tokens
FROM unnest($1::text[], $2::smallint[], $3::int[]) line (lane, priority, wanted),
LATERAL (
    SELECT id, queued_at, tokens FROM open_calls
    WHERE status = 'waiting' AND lane = line.lane AND priority = line.priority
      AND (due_at > now()) IS TRUE  -- in this form, it cannot draw the planner to the other index
    ORDER BY queued_at LIMIT line.wanted FOR UPDATE SKIP LOCKED
) c

-- name: calls
SELECT * FROM open_calls WHERE id = ANY($1::text[])

-- name: grant
UPDATE open_calls c
SET status = 'running', holder = $3, tries = c.tries + 1, started_at = g.send_at, due_at = NULL
FROM unnest($1::text[], $2::timestamptz[]) g (id, send_at),
     LATERAL (SELECT ctid AS address FROM open_calls WHERE id = g.id OFFSET 0) found
WHERE c.ctid = found.address

-- name: save_samples
INSERT INTO limit_samples AS s
SELECT name, date_bin('10 seconds', now(), 'epoch'), priority, granted, tokens, waited, longest
FROM unnest($1::limit_samples[])
ON CONFLICT (at, name, priority) DO UPDATE
SET granted = s.granted + excluded.granted, tokens = s.tokens + excluded.tokens,
    waited = s.waited + excluded.waited, longest = greatest(s.longest, excluded.longest)

-- name: save_trunks
INSERT INTO trunks AS f SELECT * FROM unnest($1::trunks[])
ON CONFLICT (trunk, priority) DO UPDATE
SET waiting = f.waiting + excluded.waiting, running = f.running + excluded.running

-- name: save_buckets
INSERT INTO buckets SELECT * FROM unnest($1::buckets[])
ON CONFLICT (name) DO UPDATE
SET rests_at = excluded.rests_at, state = excluded.state, waiting = excluded.waiting,
    running = excluded.running, claimant = excluded.claimant, overflows = excluded.overflows,
    paused_until = excluded.paused_until

-- name: save_lines
WITH emptied AS (
    DELETE FROM lines WHERE ctid = ANY(ARRAY(
        SELECT address FROM unnest($1::lines[]) u, LATERAL (
            SELECT ctid AS address FROM lines WHERE lane = u.lane AND priority = u.priority OFFSET 0
        ) found WHERE u.waiting = 0))
)
INSERT INTO lines SELECT * FROM unnest($1::lines[]) WHERE waiting > 0
ON CONFLICT (lane, priority) DO UPDATE
SET waiting = excluded.waiting, ticket = excluded.ticket, since = excluded.since,
    gate = excluded.gate, opens_at = excluded.opens_at

-- name: wake
UPDATE lines SET opens_at = least(opens_at, extract(epoch FROM now()))
WHERE trunk IN (SELECT trunk FROM trunks, jsonb_array_elements_text(trunk::jsonb - 0) name
                 WHERE rtrim(name, '/') = ANY($1::text[]))
