-- name: pick
-- $1: agents; $2: the concurrency of each; $3: the lower class whose turn it is.
-- $4 and $5, if given: the one replica that has asked, and the most that it wants.
WITH room AS (
    -- An entry for each free slot, those of the least busy replica first.
    SELECT a.agent, free.slots, free.mailboxes
    FROM unnest($1::text[], $2::int[]) a (agent, concurrency),
    LATERAL (
        SELECT array_agg(id) AS slots, array_agg(mailbox) AS mailboxes FROM (
            SELECT p.id, coalesce(p.mailbox, p.id) AS mailbox
            FROM processes p,
                 LATERAL (SELECT count(*)::int AS steps FROM steps WHERE holder = p.id) busy,
                 generate_series(busy.steps + 1,
                                 least(a.concurrency - p.kept_slots, busy.steps + $5::int)) slot
            WHERE p.agent = a.agent
              AND coalesce(p.id = $4::text, p.accepting AND p.seen_at > now() - interval '3 seconds')
              AND (SELECT true FROM steps
                   WHERE status = 'ready' AND company IS NULL AND agent = a.agent
                   ORDER BY priority, turn, task_id LIMIT 1)
            ORDER BY slot, random()
        ) each_slot
    ) free
    WHERE free.slots IS NOT NULL
), picked AS MATERIALIZED (
    SELECT chosen.*
    FROM room,
    -- A tenth of the slots go to a lower class, so that it is never starved.
    LATERAL (SELECT ARRAY(
        SELECT ctid FROM steps
        WHERE status = 'ready' AND company IS NULL AND agent = room.agent AND priority >= $3::int
        ORDER BY priority, turn, task_id LIMIT floor(cardinality(room.slots) / 10.0 + random())
        FOR UPDATE SKIP LOCKED
    ) AS steps OFFSET 0) tenth,
    unnest(tenth.steps || ARRAY(
        SELECT ctid FROM steps
        WHERE status = 'ready' AND company IS NULL AND agent = room.agent
          AND ctid <> ALL(tenth.steps)
        ORDER BY priority, turn, task_id LIMIT cardinality(room.slots) - cardinality(tenth.steps)
        FOR UPDATE SKIP LOCKED
    ), room.slots, room.mailboxes) chosen (address, holder, mailbox)
    WHERE chosen.address IS NOT NULL
)

-- name: pick_suspects
WITH picked AS MATERIALIZED (
    SELECT address, holder, (SELECT coalesce(mailbox, id) FROM processes WHERE id = holder) mailbox
    FROM unnest($1::tid[], $2::text[]) chosen (address, holder)
)

-- name: claim
-- Follows either of the two above.
, claimed AS (
    UPDATE steps s
    SET status = 'running', holder = picked.holder, parked_on = NULL, runs = s.runs + 1,
        fair_key = NULL, turn = NULL,
        lease = (SELECT (extract(epoch FROM statement_timestamp()) * 1e6)::bigint),
        started_at = coalesce(s.started_at, statement_timestamp())
    FROM picked WHERE s.ctid = picked.address
    RETURNING s.*, picked.mailbox
)
SELECT s.agent, s.mailbox, s.task_id, s.seq, s.lease,
       1 + s.failures + s.crashes, s.started_at, s.simulated, t.entered, s.crashes > 0,
       s.runs > 1, e.kind, s.type, e.agent, e.at,
       coalesce(e.data::text, rewinds_after(e.task_id, e.seq)), e.event_id,
       {task}
FROM claimed s,
     LATERAL (SELECT * FROM events WHERE task_id = s.task_id AND seq = s.seq OFFSET 0) e,
     LATERAL (SELECT * FROM tasks WHERE id = s.task_id OFFSET 0) t

-- name: with_ready_steps
SELECT ARRAY(
    SELECT name FROM unnest($1::text[]) name
    WHERE (SELECT true FROM steps WHERE status = 'ready' AND company IS NULL AND agent = name
           ORDER BY priority, turn, task_id LIMIT 1)
)

-- name: prospects
SELECT (SELECT true FROM steps WHERE status = 'ready' AND company IS NULL AND agent = $1
        ORDER BY priority, turn, task_id LIMIT 1) IS NOT NULL,
       (SELECT true FROM steps WHERE status = 'ready' AND company IS NOT NULL AND agent = $1
        ORDER BY company, priority, task_id LIMIT 1) IS NOT NULL
       OR EXISTS (SELECT FROM processes WHERE id = $2 AND kept_slots > 0)
