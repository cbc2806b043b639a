-- name: unpublished_until
SELECT head.position FROM head, public_cursor c WHERE only_row AND c.position < head.position

-- name: lock_cursor
SELECT position FROM public_cursor FOR UPDATE SKIP LOCKED

-- name: read
-- About as many entries as fit in $2 bytes, and at least one.
SELECT position, task_id, seq, kind, type, agent, at, test,
       coalesce(data::text, rewinds_after(task_id, seq)), event_id, workflow, input, changes
FROM (
    SELECT *, sum(size) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - size AS before
    FROM (SELECT * FROM events WHERE position > $1 ORDER BY position LIMIT 1000) e,
    LATERAL (
        SELECT workflow, CASE WHEN e.kind = 'move' THEN input END AS input,
               CASE WHEN e.data IS NULL THEN changes END AS changes,
               octet_length(coalesce(e.data, changes)::text)
               + CASE WHEN e.kind = 'move' THEN octet_length(input::text) ELSE 0 END AS size
        FROM tasks WHERE id = e.task_id OFFSET 0
    ) t
) sized
WHERE before < $2
ORDER BY position

-- name: advance
-- Losing the cursor's last move only repeats events, so it need not wait for the disk.
UPDATE public_cursor SET position = $1
WHERE position < $1 AND set_config('synchronous_commit', 'off', true) = 'off'
