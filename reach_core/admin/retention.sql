-- name: take_turn
-- The form with two numbers, which cannot clash with the locks on names.
SELECT pg_advisory_xact_lock(hashtext('reach'), hashtext('erasure'))

-- name: old_tasks
-- An id starts with the time of its making, so the primary key is also an index of age.
SELECT ARRAY(
    SELECT id FROM tasks
    WHERE id > coalesce($2, '') AND id < to_hex((extract(epoch FROM $1::timestamptz) * 1e6)::bigint)
    ORDER BY id LIMIT 1000
)

-- name: lock_finished_tasks
SELECT ARRAY(
    SELECT id FROM tasks t
    WHERE id = ANY($1::text[]) AND updated_at < $2 AND is_quiet(t)
      -- Its parent may yet want its result, and the root of its family may yet undo its writes.
      AND NOT EXISTS (SELECT FROM tasks a WHERE id IN (t.parent_id, t.trace_id) AND NOT is_quiet(a))
      AND NOT EXISTS (SELECT FROM timers WHERE task_id = t.id)
      -- A watcher has no timer while it polls.
      AND NOT (workflow = '' AND starts_with(coalesce(key, ''), 'trigger:'))
      -- The public topics and new subscribers have yet to read the log.
      AND NOT EXISTS (
          SELECT FROM events WHERE task_id = t.id AND position > (SELECT position FROM public_cursor)
      )
      AND NOT EXISTS (SELECT FROM backfills)
    FOR UPDATE SKIP LOCKED
)

-- name: users
SELECT id, acts_for FROM tasks WHERE id = ANY($1::text[]) AND acts_for IS NOT NULL

-- name: keep_lineage
-- A replay is erased with its original, as a child is with its parent.
INSERT INTO pruned_tasks
SELECT id, coalesce(parent_id, (
           SELECT substr(name, length('copy of ') + 1) FROM names
           WHERE task_id = tasks.id AND starts_with(name, 'copy of ') AND space = '#event ' || task_id
       )), workflow, user_hash
FROM tasks LEFT JOIN unnest($2::text[], $3::text[]) users (id, user_hash) USING (id)
WHERE id = ANY($1::text[])
ON CONFLICT (id) DO UPDATE SET user_hash = excluded.user_hash

-- name: drop_lineage
WITH gone AS (
    DELETE FROM pruned_tasks p
    WHERE id = ANY($1::text[]) AND NOT EXISTS (SELECT FROM audit WHERE task_id = p.id)
      AND NOT EXISTS (SELECT FROM tasks WHERE parent_id = p.id)
      AND NOT EXISTS (SELECT FROM pruned_tasks WHERE parent_id = p.id)
    RETURNING parent_id
)
SELECT ARRAY(SELECT DISTINCT parent_id FROM gone WHERE parent_id IS NOT NULL)

-- name: delete_tasks
WITH gone_tasks AS (DELETE FROM tasks WHERE id = ANY($1::text[])),
     gone_names AS (DELETE FROM names WHERE task_id = ANY($1)),
     gone_counts AS (DELETE FROM occurrences WHERE task_id = ANY($1)),
     gone_calls AS (DELETE FROM calls WHERE task_id = ANY($1)),
     gone_accounts AS (
         DELETE FROM spending WHERE account = ANY(ARRAY(SELECT 'task:' || unnest($1::text[])))
     ),
     gone_items AS (DELETE FROM inbox WHERE task_id = ANY($1)),
     gone_output AS (DELETE FROM output WHERE task_id = ANY($1)),
     gone_output_steps AS (DELETE FROM output_steps WHERE task_id = ANY($1)),
     gone_events AS (DELETE FROM events WHERE task_id = ANY($1) RETURNING position)
SELECT max(position) FROM gone_events

-- name: old_events
-- Times rise with positions, so an empty batch means that all later ones would be too.
SELECT ARRAY(
    SELECT position FROM (
        SELECT position, at FROM events
        WHERE position > coalesce($2::bigint, 0) AND position <= (SELECT position FROM public_cursor)
          AND position <= (SELECT position FROM census_cursor)
          AND position <= (SELECT position FROM index_cursor)
        ORDER BY position LIMIT 4000
    ) batch
    WHERE at < $1 AND NOT EXISTS (SELECT FROM backfills) ORDER BY position
)

-- name: delete_events
-- With any earlier ones that were passed over: a move's data is rebuilt from the entries after it.
WITH gone AS (
    DELETE FROM events WHERE position = ANY(ARRAY(
        SELECT earlier.position
        FROM (SELECT task_id, max(seq) AS seq FROM events WHERE position = ANY($1::bigint[]) GROUP BY 1) e,
        LATERAL (SELECT position FROM events WHERE task_id = e.task_id AND seq <= e.seq OFFSET 0) earlier
        WHERE (SELECT is_quiet(t) FROM tasks t WHERE id = e.task_id)
    ))
    RETURNING position
)
SELECT max(position) FROM gone

-- name: mark_gap
UPDATE pruned SET position = $1 WHERE position < $1

-- name: old_calls
SELECT id, task_id, finished_at FROM calls
WHERE finished_at > coalesce($2::timestamptz, '-infinity') AND finished_at < $1
ORDER BY finished_at FETCH FIRST 2000 ROWS WITH TIES

-- name: delete_calls
WITH gone_calls AS (DELETE FROM calls WHERE id = ANY($1::text[])),
     gone_users AS (DELETE FROM call_users WHERE call_id = ANY($1))
DELETE FROM inbox WHERE task_id IS NULL AND call_id = ANY($1) AND closed_at IS NOT NULL

-- name: empty_results
-- The row stays, so that a write with a key is still not repeated.
UPDATE calls c SET result = NULL, memo = NULL
WHERE id = ANY($1::text[]) AND result IS NOT NULL
  AND (task_id IS NULL
       OR (SELECT is_quiet(t) FROM tasks t WHERE id = c.task_id FOR UPDATE SKIP LOCKED))

-- name: delete_output
-- Answers with the last task that it looked at.
WITH old AS (
    SELECT DISTINCT task_id FROM output_steps
    WHERE task_id > coalesce($2, '')
      AND task_id < to_hex((extract(epoch FROM $1::timestamptz) * 1e6)::bigint)
    ORDER BY task_id LIMIT 100
), finished AS (
    SELECT ARRAY(
        SELECT t.id FROM old JOIN tasks t ON t.id = old.task_id
        WHERE t.updated_at < $1 AND is_quiet(t)
          AND NOT EXISTS (SELECT FROM tasks root WHERE id = t.trace_id AND NOT is_quiet(root))
    ) AS ids
), gone_output AS (DELETE FROM output WHERE task_id = ANY((SELECT ids FROM finished)::text[])),
   gone_steps AS (DELETE FROM output_steps WHERE task_id = ANY((SELECT ids FROM finished)::text[]))
SELECT max(task_id) FROM old

-- name: delete_user_accounts
-- Answers with the last that it deleted.
WITH gone AS (
    DELETE FROM spending WHERE account = ANY(ARRAY(
        SELECT account FROM spending
        WHERE account > coalesce($2, 'user:') AND account < 'user;' AND since < $1
        ORDER BY account LIMIT 2000 FOR UPDATE SKIP LOCKED
    ))
    RETURNING account
)
SELECT max(account) FROM gone

-- name: end_of_old_seals
-- The audit trail is pruned by whole seals, oldest first, about 10,000 rows at a time.
SELECT max(last) FROM seals s
WHERE digests <> '' AND first <= (SELECT min(position) FROM audit) + 10000
  AND (SELECT at FROM audit WHERE position = s.last) < $1

-- name: cut_audit
-- The last of the seals stays, emptied, as the start of the chain.
WITH gone_rows AS (DELETE FROM audit WHERE position <= $1 RETURNING task_id, detail),
     gone_seals AS (DELETE FROM seals WHERE first <= $1 AND last < $1),
     emptied AS (UPDATE seals SET digests = '' WHERE first <= $1 AND last = $1)
SELECT ARRAY(SELECT DISTINCT task_id FROM gone_rows WHERE task_id IS NOT NULL),
       ARRAY(SELECT detail::text FROM gone_rows
             WHERE task_id IS NULL AND strpos(detail::text, '"user":"') > 0)

-- name: keep_users
INSERT INTO call_users SELECT * FROM unnest($1::text[], $2::text[]) kept (call_id, user_hash)
WHERE EXISTS (SELECT FROM calls WHERE id = call_id)
   OR EXISTS (SELECT FROM open_calls WHERE id = call_id)
ON CONFLICT DO NOTHING

-- name: salt
SELECT id FROM installation
