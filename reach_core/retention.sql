-- name: tasks
-- An id starts with the time of its making, which bounds the scan.
WITH scanned AS (
    SELECT id FROM tasks
    WHERE id > $2 AND id < to_hex((extract(epoch FROM $1::timestamptz) * 1e6)::bigint)
    ORDER BY id LIMIT 1000
), doomed AS (
    SELECT ARRAY(
        SELECT id FROM tasks t
        WHERE id = ANY(ARRAY(SELECT id FROM scanned)) AND updated_at < $1 AND is_quiet(t)
          AND NOT (workflow = '' AND coalesce(key, '') LIKE 'trigger:%')
          AND (SELECT final AND children = 0 FROM tasks WHERE id = t.parent_id) IS NOT FALSE
          AND NOT EXISTS (SELECT FROM timers WHERE task_id = t.id)
          AND coalesce((SELECT position FROM events WHERE task_id = t.id ORDER BY seq DESC LIMIT 1), 0)
              <= (SELECT position FROM public_cursor)
        FOR UPDATE SKIP LOCKED
    ) AS ids
), events AS (
    DELETE FROM events WHERE task_id = ANY((SELECT ids FROM doomed)::text[]) RETURNING position
), marked AS (
    UPDATE pruned SET position = (SELECT max(position) FROM events)
    WHERE position < (SELECT max(position) FROM events)
), calls AS (DELETE FROM calls WHERE task_id = ANY((SELECT ids FROM doomed)::text[])),
names AS (DELETE FROM names WHERE task_id = ANY((SELECT ids FROM doomed)::text[])),
items AS (DELETE FROM inbox WHERE task_id = ANY((SELECT ids FROM doomed)::text[])),
gone AS (DELETE FROM reach.tasks WHERE id = ANY((SELECT ids FROM doomed)::text[]))
SELECT max(id) FROM scanned

-- name: lone_calls
WITH scanned AS (
    SELECT id, task_id, finished_at FROM calls WHERE finished_at > $2 AND finished_at < $1
    ORDER BY finished_at FETCH FIRST 2000 ROWS WITH TIES
), gone AS (
    DELETE FROM calls WHERE id = ANY(ARRAY(SELECT id FROM scanned WHERE task_id IS NULL))
)
SELECT max(finished_at) FROM scanned

-- name: events
WITH scanned AS (
    SELECT position, task_id, at FROM events
    WHERE position > $2 AND position <= (SELECT position FROM public_cursor)
    ORDER BY position LIMIT 4000
), gone AS (
    DELETE FROM events WHERE position = ANY(ARRAY(
        SELECT position FROM scanned
        WHERE at < $1 AND (SELECT is_quiet(t) FROM tasks t WHERE id = task_id)
    )) AND NOT EXISTS (SELECT FROM backfills)
    RETURNING position
), marked AS (
    UPDATE pruned SET position = (SELECT max(position) FROM gone)
    WHERE position < (SELECT max(position) FROM gone)
)
SELECT max(position) FROM scanned WHERE at < $1

-- name: results
-- The row stays, so that a write with a key is still not repeated.
WITH scanned AS (
    SELECT id, task_id, finished_at, result IS NOT NULL AS has_result FROM calls
    WHERE finished_at > $2 AND finished_at < $1 ORDER BY finished_at FETCH FIRST 2000 ROWS WITH TIES
), emptied AS (
    UPDATE calls SET result = NULL, memo = NULL WHERE id = ANY(ARRAY(
        SELECT id FROM scanned
        WHERE has_result AND (task_id IS NULL OR (
            SELECT is_quiet(t) FROM tasks t WHERE t.id = task_id FOR UPDATE SKIP LOCKED))
    ))
)
SELECT max(finished_at) FROM scanned

-- name: audit
-- Whole seals go, oldest first. The last of them stays, emptied, as the start of the chain, and a
-- new row records how far the pruning went.
WITH old AS (
    SELECT max(last) AS last, max(first) AS first FROM (
        SELECT first, last FROM seals WHERE digests <> '' AND first > $2::bigint ORDER BY first LIMIT 8
    ) oldest
    WHERE (SELECT at FROM audit WHERE position = last) < $1
    HAVING count(*) > 0
), rows AS (DELETE FROM audit WHERE position <= (SELECT last FROM old) RETURNING 1),
earlier AS (DELETE FROM seals WHERE first < (SELECT first FROM old)),
anchor AS (UPDATE seals SET digests = '' WHERE first = (SELECT first FROM old)),
locked AS (
    UPDATE head SET audit_position = audit_position + 1 WHERE (SELECT count(*) FROM rows) > 0
    RETURNING audit_position
)
INSERT INTO audit
SELECT audit_position, clock_timestamp(), 'reach:core', 'prune', last::text, 'ok', NULL, '{}'
FROM locked, old
RETURNING subject::bigint

-- name: lock_family
WITH RECURSIVE family AS (
    SELECT $1::text COLLATE "C" AS id
    UNION ALL SELECT t.id FROM tasks t JOIN family ON t.parent_id = family.id
)
SELECT id, workflow, parent_id, final AND waits IS NOT NULL AND NOT background
       AND NOT EXISTS (SELECT FROM steps WHERE task_id = t.id) AS quiet
FROM tasks t WHERE id = ANY(ARRAY(SELECT id FROM family)) ORDER BY id FOR UPDATE

-- name: forget
-- An audit row keeps the hash of what it held, so the chain still verifies.
WITH mailboxes AS (
    SELECT task_id FROM names
    WHERE space = '#early' AND name IN (SELECT name FROM names WHERE task_id = ANY($1::text[]))
), tasks AS (
    UPDATE tasks SET input = '{}', changes = '{}', key = NULL, acts_for = NULL, stubs = NULL,
                     waits = '[]', has_extras = false
    WHERE id = ANY($1::text[] || ARRAY(SELECT task_id FROM mailboxes))
), names AS (
    DELETE FROM names
    WHERE task_id = ANY($1::text[] || ARRAY(SELECT task_id FROM mailboxes)) AND space <> '#event'
), timers AS (DELETE FROM timers WHERE task_id = ANY($1::text[] || ARRAY(SELECT task_id FROM mailboxes))),
events AS (UPDATE events SET data = '{}' WHERE task_id = ANY($1::text[])),
calls AS (
    UPDATE calls SET args = '{}', result = NULL, memo = NULL, undo = NULL,
        error = CASE WHEN error IS NOT NULL THEN '{"code": "forgotten", "message": "forgotten"}'::json END
    WHERE task_id = ANY($1::text[])
), items AS (
    UPDATE inbox SET about = '{"summary": "forgotten", "detail": {}}', closed_at = coalesce(closed_at, now())
    WHERE task_id = ANY($1::text[])
), erased AS (
    UPDATE audit SET detail = NULL, erased = sha256(convert_to(detail::text, 'UTF8'))
    WHERE task_id = ANY($1::text[]) AND detail IS NOT NULL AND action <> 'forget'
), locked AS (
    UPDATE head SET audit_position = audit_position + cardinality($1::text[])
    RETURNING audit_position - cardinality($1::text[]) AS start
)
INSERT INTO audit
SELECT start + n, clock_timestamp(), $2, 'forget', 'task', 'ok', id, '{}'
FROM locked, unnest($1::text[]) WITH ORDINALITY forgotten (id, n)
