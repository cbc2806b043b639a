-- name: family
-- The task, its descendants, and the stand-ins that held early events for any of their names.
WITH RECURSIVE family AS (
    SELECT id FROM tasks WHERE id = $1
    UNION
    SELECT related.id FROM family, LATERAL (
        SELECT id FROM tasks WHERE parent_id = family.id
        UNION ALL
        SELECT mailbox.task_id FROM names own JOIN names mailbox USING (name)
        WHERE own.task_id = family.id AND own.space <> '#event' AND mailbox.space = '#early'
    ) related
)
SELECT ARRAY(SELECT id FROM family ORDER BY id)

-- name: lock
SELECT FROM tasks WHERE id = ANY($1::text[]) ORDER BY id FOR UPDATE

-- name: describe
SELECT id, workflow, (SELECT id FROM tasks WHERE id = t.parent_id) AS parent,
       NOT final OR background
       OR EXISTS (SELECT FROM steps WHERE task_id = t.id)
       OR EXISTS (SELECT FROM timers WHERE task_id = t.id AND kind NOT IN ('emit', 'early')) AS busy
FROM tasks t WHERE id = ANY($1::text[]) ORDER BY id

-- name: erase
WITH of_tasks AS (
    UPDATE tasks
    SET input = '{}', changes = '{}', key = NULL, acts_for = NULL, stubs = NULL,
        waits = '[]', has_extras = false
    WHERE id = ANY($1::text[])
), of_names AS (
    -- The ids of events stay, or a sender's retry would bring the data back.
    DELETE FROM names WHERE task_id = ANY($1) AND space <> '#event'
), of_timers AS (
    DELETE FROM timers WHERE task_id = ANY($1)
), of_events AS (
    UPDATE events SET data = '{}' WHERE task_id = ANY($1)
), of_calls AS (
    UPDATE calls
    SET args = '{}', result = NULL, memo = NULL, undo = NULL,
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
