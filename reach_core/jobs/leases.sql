-- name: beat
INSERT INTO processes AS p VALUES ($1, $2, $3, $4, $5, now(), now(), $6)
ON CONFLICT (id) DO UPDATE
SET accepting = excluded.accepting, mailbox = excluded.mailbox, seen_at = now(),
    steady_since = CASE WHEN p.seen_at > now() - interval '2.9 seconds'
                        THEN p.steady_since ELSE now() END
WHERE p.agent IS NOT DISTINCT FROM excluded.agent
-- The subquery sees the row as it was.
RETURNING coalesce(mailbox <> (SELECT mailbox FROM processes WHERE id = $1), false)

-- name: leave
DELETE FROM processes WHERE id = $1

-- name: silent_holders
-- A core's own heartbeats take the same road as everyone's. Only if they have come through for a
-- whole lease does another's silence mean death, and not an outage of the broker or the database.
WITH me AS (
    SELECT seen_at - make_interval(secs => $2) AS cutoff FROM processes
    WHERE id = $1 AND steady_since < seen_at - make_interval(secs => $2)
), forgotten AS (
    DELETE FROM processes USING me WHERE seen_at < cutoff
)
SELECT array_agg(holder)
FROM me, (
    SELECT holder FROM steps WHERE holder IS NOT NULL
    UNION SELECT holder FROM open_calls WHERE holder IS NOT NULL
) holders
WHERE NOT EXISTS (SELECT FROM processes WHERE id = holder AND seen_at >= cutoff)

-- name: steps_held_by
SELECT task_id, agent, seq, lease, extract(epoch FROM now())::float - lease / 1e6::float AS age
FROM steps WHERE holder = $1

-- name: has_been_calling
-- Whether a step awaits a call, or one of its calls ended in the last $4 seconds.
SELECT EXISTS (SELECT FROM open_calls WHERE (task_id, agent, step) = ($1, $2, $3)
                 AND status <> 'holding' AND announce IS NULL)
    OR EXISTS (SELECT FROM calls WHERE (task_id, agent, step) = ($1, $2, $3)
                 AND finished_at > now() - make_interval(secs => $4))

-- name: steps_lost_with
-- $2: for how long these have been silent. Each row ends with the fields of a `Crash`.
SELECT task_id, agent, seq, lease, extract(epoch FROM now())::float - $2::float,
       count(*) OVER replica, count(*) FILTER (WHERE crashes > 0) OVER replica
FROM steps WHERE holder = ANY($1::text[]) WINDOW replica AS (PARTITION BY holder)

-- name: calls_held_by
SELECT id, task_id, holder, tries FROM open_calls
WHERE holder = ANY($1::text[]) AND started_at <= now() - make_interval(secs => $2)
