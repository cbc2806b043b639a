-- name: parent
SELECT parent.id FROM tasks t JOIN tasks parent ON parent.id = t.parent_id WHERE t.id = $1

-- name: family
-- The tasks, their descendants and replays, and the stand-ins that held early events for them.
WITH RECURSIVE family AS (
    SELECT id COLLATE "C" FROM unnest($1::text[]) id
    UNION
    SELECT related.id FROM family, LATERAL (
        SELECT id FROM tasks WHERE parent_id = family.id
        UNION ALL
        SELECT id FROM pruned_tasks WHERE parent_id = family.id
        UNION ALL
        SELECT task_id FROM names WHERE name = 'copy of ' || family.id AND test AND space LIKE '#event %'
        UNION ALL
        SELECT mailbox.task_id FROM names own JOIN names mailbox USING (name)
        WHERE own.task_id = family.id AND own.space NOT LIKE '#event%' AND mailbox.space = '#early'
    ) related
)
SELECT ARRAY(SELECT id FROM family ORDER BY id)

-- name: lock
SELECT FROM tasks WHERE id = ANY($1::text[]) ORDER BY id FOR UPDATE

-- name: describe
-- Of a task that version 0.1 pruned, only audit rows are left.
SELECT id, coalesce(t.workflow, p.workflow) IS DISTINCT FROM '' AS is_task,
       NOT final OR background
       OR EXISTS (SELECT FROM steps WHERE task_id = t.id)
       OR EXISTS (SELECT FROM timers WHERE task_id = t.id AND kind NOT IN ('emit', 'early')) AS busy
FROM (SELECT id COLLATE "C" FROM unnest($1::text[]) id) asked
LEFT JOIN tasks t USING (id) LEFT JOIN pruned_tasks p USING (id)
WHERE t.id IS NOT NULL OR p.id IS NOT NULL OR EXISTS (SELECT FROM audit WHERE task_id = asked.id)
ORDER BY id

-- name: take_names
-- The ids of events stay, or a sender's retry would bring the data back.
WITH taken AS (
    DELETE FROM names
    WHERE task_id = ANY($1::text[]) AND space NOT LIKE '#event%' AND NOT starts_with(name, $2)
    RETURNING *
)
SELECT * FROM taken WHERE space <> '#early'

-- name: keep_names
INSERT INTO names SELECT * FROM unnest($1::names[])
ON CONFLICT (name, space, test) DO UPDATE SET task_id = excluded.task_id

-- name: erase
WITH of_tasks AS (
    -- `origin` and `occurrences` hash its key and its events. Counting starts again, so the origin
    -- must be a new one, or a later write could get the idempotency key of an earlier.
    UPDATE tasks
    SET input = '{}', changes = '{}', key = NULL, acts_for = NULL, stubs = NULL,
        waits = '[]', has_extras = false, origin = id || '/' || last_seq, occurrences = NULL,
        retries = NULL,
        rewind_cost = 0
    WHERE id = ANY($1::text[])
), of_pruned_tasks AS (
    UPDATE pruned_tasks SET user_hash = NULL WHERE id = ANY($1)
), of_occurrences AS (
    DELETE FROM occurrences WHERE task_id = ANY($1)
), of_timers AS (
    DELETE FROM timers WHERE task_id = ANY($1)
), of_output AS (
    DELETE FROM output WHERE task_id = ANY($1)
), of_output_steps AS (
    DELETE FROM output_steps WHERE task_id = ANY($1)
), of_events AS (
    UPDATE events SET data = '{}', rewind = NULL WHERE task_id = ANY($1)
), of_calls AS (
    UPDATE calls
    SET args = '{}', result = NULL, memo = NULL, undo = NULL, key = NULL, user_id = NULL,
        error = CASE WHEN error IS NOT NULL
                     THEN json '{"code": "forgotten", "message": "its task was forgotten"}' END
    WHERE task_id = ANY($1)
), of_items AS (
    UPDATE inbox
    SET about = '{"summary": "forgotten", "detail": {}}', closed_at = coalesce(closed_at, now())
    WHERE task_id = ANY($1)
)
-- An audit row keeps the hash of what it held, so the chain still verifies.
UPDATE audit SET detail = NULL, erased = sha256(convert_to(detail::text, 'UTF8'))
WHERE task_id = ANY($1) AND detail IS NOT NULL AND action <> 'forget'

-- name: record
WITH locked AS (
    UPDATE head SET audit_position = audit_position + cardinality($1::text[])
    RETURNING audit_position - cardinality($1::text[]) AS start
)
INSERT INTO audit
SELECT start + n, clock_timestamp(), $2, 'forget', 'task', 'ok', id, '{}'
FROM locked, unnest($1::text[]) WITH ORDINALITY forgotten (id, n)

-- name: announcements
-- The stand-ins that quote the inbox items of these calls. Each was made with its item, and an id
-- starts with the microsecond of its making.
SELECT ARRAY(
    SELECT t.id FROM inbox i JOIN tasks t
      ON t.id > to_hex(('x' || left(i.id, 13))::bit(52)::bigint - 60000000)
     AND t.id < to_hex(('x' || left(i.id, 13))::bit(52)::bigint + 60000000)
     AND (t.workflow, t.key, t.created_at) = ('', 'inbox', i.opened_at)
    WHERE i.task_id IS NULL AND left(i.call_id, 32) = ANY($1::text[])
      AND EXISTS (SELECT FROM events WHERE task_id = t.id AND strpos(data::text, i.id) > 0)
)

-- name: erase_calls
-- The rows stay, so that a write is not made again under its key.
WITH of_calls AS (
    UPDATE calls c
    SET args = '{}', result = NULL, memo = NULL, undo = NULL, key = NULL, user_id = NULL,
        error = CASE WHEN error IS NOT NULL
                     THEN json '{"code": "forgotten", "message": "its user was forgotten"}' END
    FROM unnest($1::text[]) root
    WHERE root <> '' AND c.id >= root AND c.id < root || chr(127) AND task_id IS NULL
), of_items AS (
    UPDATE inbox
    SET about = '{"summary": "forgotten", "detail": {}}', closed_at = coalesce(closed_at, now())
    WHERE task_id IS NULL AND left(call_id, 32) = ANY($1)
)
DELETE FROM call_users WHERE call_id = ANY($1)

-- name: erase_rows
WITH locked AS (
    UPDATE head SET audit_position = audit_position + 1 RETURNING audit_position
), recorded AS (
    INSERT INTO audit
    SELECT audit_position, clock_timestamp(), $2, 'forget', 'calls', 'ok', NULL, $3 FROM locked
)
UPDATE audit
SET detail = NULL, erased = sha256(convert_to(detail::text, 'UTF8')), erased_by = audit_position
FROM locked WHERE position = ANY($1::bigint[]) AND detail IS NOT NULL

-- name: close_account
DELETE FROM spending WHERE account = $1
