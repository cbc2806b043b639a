-- name: unpublished_until
SELECT head.position FROM head, public_cursor c WHERE only_row AND c.position < head.position

-- name: lock_cursor
SELECT position FROM public_cursor FOR UPDATE SKIP LOCKED

-- name: read
-- As many entries as surely fit in one message, and at least one.
SELECT position, task_id, seq, kind, type, agent, at, test, data, event_id, workflow, input
FROM (
    SELECT *, sum(size) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - size AS before
    FROM (SELECT * FROM events WHERE position > $1 ORDER BY position LIMIT 1000) e,
    LATERAL (
        SELECT workflow, CASE WHEN e.kind = 'move' THEN input END AS input,
               octet_length(e.data::text)
               + CASE WHEN e.kind = 'move' THEN octet_length(input::text) ELSE 0 END AS size
        FROM tasks WHERE id = e.task_id OFFSET 0
    ) t
) sized
WHERE before < 4e6
ORDER BY position

-- name: advance
-- Losing the cursor's last move only repeats events, so it need not wait for the disk.
UPDATE public_cursor SET position = $1
WHERE position < $1 AND set_config('synchronous_commit', 'off', true) = 'off'
