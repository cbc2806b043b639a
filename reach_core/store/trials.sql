-- name: replicas
-- A replica gives its first seconds to other work, which a run of culprits would otherwise starve.
-- One that has missed a beat may be dead, and a suspect would be blamed for that.
SELECT p.id,
       coalesce(p.id = $2::text, p.accepting) AND p.seen_at > now() - interval '1.5 seconds'
           AND p.steady_since < now() - interval '2 seconds',
       held.*
FROM processes p, LATERAL (
    SELECT count(*), coalesce(min(age), 'infinity'),
           -- A step that was claimed after this transaction began has an age below zero.
           coalesce(
               array_agg(company) FILTER (WHERE company IS NOT NULL AND age < trial_seconds), '{}'
           )
    FROM (
        SELECT company, trial_seconds, extract(epoch FROM now())::float - lease / 1e6::float AS age
        FROM steps WHERE holder = p.id
    ) s
) held
WHERE p.agent = $1 AND p.seen_at > now() - interval '3 seconds'

-- name: waiting
SELECT ctid, company, trial_seconds FROM steps
WHERE status = 'ready' AND company IS NOT NULL AND agent = $1
ORDER BY company, priority, task_id LIMIT $2 FOR UPDATE SKIP LOCKED

-- name: keep_slots
UPDATE processes p SET kept_slots = kept.slots
FROM unnest($1::text[], $2::int[]) kept (id, slots)
WHERE p.id = kept.id AND p.kept_slots <> kept.slots
