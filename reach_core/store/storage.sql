-- Loaded rows end with their ctid: see tables.sql.

-- name: find_names
SELECT * FROM names WHERE name = ANY($1::text[])

-- name: insert_names
INSERT INTO names SELECT * FROM unnest($1::names[])

-- name: lock_tasks
SELECT {columns}, ctid FROM tasks WHERE id = ANY($1::text[]) ORDER BY id FOR UPDATE

-- name: lock_steps
SELECT *, ctid FROM steps WHERE task_id = ANY($1::text[]) FOR UPDATE

-- name: lock_next_steps
-- The first $2 of each agent. The agents are found by leaping from one to the next in the index.
WITH RECURSIVE queues (task_id, agent) AS (
    SELECT id COLLATE "C", '' COLLATE "C" FROM unnest($1::text[]) id
    UNION ALL
    SELECT following.* FROM queues q, LATERAL (
        SELECT task_id, agent FROM steps WHERE task_id = q.task_id AND agent > q.agent
        ORDER BY agent LIMIT 1
    ) following
)
SELECT first.* FROM queues q, LATERAL (
    SELECT *, ctid FROM steps WHERE task_id = q.task_id AND agent = q.agent
    ORDER BY seq LIMIT $2 FOR UPDATE
) first

-- name: lock_later_steps
-- Of those past each agent's step $3: the first $4, and the step $5.
SELECT *, ctid FROM steps WHERE ctid = ANY(ARRAY(
    SELECT found.ctid
    FROM unnest($1::text[], $2::text[], $3::int[], $4::int[], $5::int[]) w (task, who, last, most, at),
    LATERAL (
        SELECT ctid FROM steps WHERE task_id = task AND agent = who AND seq = at AND at > last
        UNION ALL (
            SELECT ctid FROM steps WHERE task_id = task AND agent = who AND seq > last
            ORDER BY seq LIMIT most
        )
    ) found
)) FOR UPDATE

-- name: count_occurrences
INSERT INTO occurrences
SELECT task_id, kind, count(*) FROM unnest($1::text[], $2::text[]) new (task_id, kind) GROUP BY 1, 2
ON CONFLICT (task_id, kind) DO UPDATE SET count = occurrences.count + excluded.count
RETURNING *

-- name: next_timers
-- Of each kind in $2, those that are due by $3 and the next $4.
SELECT found.* FROM unnest($1::text[]) id, unnest($2::text[]) wanted, LATERAL (
    SELECT *, ctid FROM timers WHERE task_id = id AND kind = wanted
      AND due_at AT TIME ZONE 'UTC' <= $3::timestamptz AT TIME ZONE 'UTC'
    UNION ALL (
        SELECT *, ctid FROM timers WHERE task_id = id AND kind = wanted
          AND due_at AT TIME ZONE 'UTC' > $3 AT TIME ZONE 'UTC'
        ORDER BY due_at AT TIME ZONE 'UTC' LIMIT $4
    ) OFFSET 0
) found

-- name: timers_by_task
SELECT *, ctid FROM timers WHERE task_id = ANY($1::text[])

-- name: post_to_children
INSERT INTO timers
SELECT child.id, mail.due_at, mail.kind, mail.data FROM unnest($1::timers[]) mail,
LATERAL (SELECT id FROM tasks WHERE parent_id = mail.task_id AND workflow <> '' OFFSET 0) child

-- name: latest_children
SELECT child.* FROM tasks parent, LATERAL (
    SELECT *, ctid FROM tasks
    WHERE parent_id = parent.id AND created_at >= parent.children_since AND workflow <> ''
      AND NOT delegated OFFSET 0
) child
WHERE parent.id = ANY($1::text[]) ORDER BY child.id

-- name: open_items_by_task
SELECT *, ctid FROM inbox
WHERE task_id = ANY($1::text[]) AND coalesce(closed_at, 'infinity') = 'infinity'

-- name: items_by_id
SELECT *, ctid FROM inbox WHERE id = ANY($1::text[])

-- name: lock_keys
-- For what has no row to lock before it is first stored: a name, or a call with no task.
SELECT count(pg_advisory_xact_lock(key))
FROM (SELECT hashtextextended(id, 0) AS key FROM unnest($1::text[]) id ORDER BY 1) sorted

-- name: lock_calls_by_id
SELECT *, ctid FROM open_calls WHERE id = ANY($1::text[]) FOR UPDATE

-- name: lock_calls_by_task
SELECT *, ctid FROM open_calls WHERE task_id = ANY($1::text[]) FOR UPDATE

-- name: finished_calls_by_id
SELECT *, ctid FROM calls WHERE id = ANY($1::text[])

-- name: writes_by_task
SELECT {columns}, ctid FROM calls
WHERE task_id = ANY($1::text[])
  AND (effect = 'write' AND source IS NOT NULL OR binding AND task_id = ANY($3::text[]))

-- name: live_writes
-- The same, but only: those of the steps $5 of the tasks $4; the one being undone, and the next to
-- be; and those whose key a call could take: the adopted ones, and those with an id made from $6.
SELECT {columns}, ctid FROM calls
WHERE ctid = ANY(ARRAY(
    SELECT made.ctid FROM unnest($4::text[], $5::int[]) begun (task_id, seq),
    LATERAL (SELECT ctid FROM calls WHERE task_id = begun.task_id AND step = begun.seq OFFSET 0) made
    UNION ALL
    SELECT ctid FROM calls WHERE task_id || '' = ANY($1::text[]) AND undo_state = 'started'
    UNION ALL
    SELECT next.ctid FROM unnest($1::text[]) task, LATERAL (
        SELECT ctid FROM calls WHERE task_id || '' = task AND undo_state = 'due'
        ORDER BY finished_at DESC FETCH FIRST ROW WITH TIES
    ) next
    UNION ALL
    SELECT ctid FROM calls WHERE '' || task_id = ANY($1::text[]) AND adopted
    UNION ALL
    SELECT akin.ctid FROM unnest($6::text[]) stem,
    LATERAL (SELECT ctid FROM calls WHERE id >= stem AND id < stem || chr(127) OFFSET 0) akin
))
  AND (effect = 'write' AND source IS NOT NULL OR binding AND task_id = ANY($3::text[]))

-- name: memos
SELECT newest.* FROM unnest($1::text[]) wanted,
LATERAL (SELECT *, ctid FROM calls WHERE memo = wanted ORDER BY fetched_at DESC LIMIT 1) newest

-- name: lapse_calls
-- After a failed run, reads and failures that no write or answer rests on are made again. A new id
-- keeps them in the task's history but out of the way of the rerun.
UPDATE calls SET id = id || '/' || substr(md5(random()::text), 1, 8), lease = NULL
WHERE ctid = ANY(ARRAY(
    SELECT lapsed.ctid
    FROM unnest($1::steps[]) s,
    LATERAL (
        SELECT max(created_at) AS at FROM (
            SELECT created_at FROM calls
            WHERE task_id = s.task_id AND agent = s.agent AND step = s.seq AND binding
            UNION ALL
            SELECT created_at FROM open_calls
            WHERE task_id = s.task_id AND agent = s.agent AND step = s.seq
              AND (effect = 'write' OR item_id IS NOT NULL)
        ) writes
    ) last_write,
    LATERAL (
        SELECT ctid FROM calls
        WHERE task_id = s.task_id AND agent = s.agent AND step = s.seq
          AND NOT binding AND lease IS NOT NULL
          AND finished_at > coalesce(last_write.at, '-infinity')
        OFFSET 0
    ) lapsed
))
