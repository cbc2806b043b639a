-- name: due
SELECT ARRAY(SELECT task_id FROM timers WHERE due_at <= now() ORDER BY due_at LIMIT $1),
       ARRAY(SELECT (id, task_id, memo, status = 'held') FROM open_calls
             WHERE due_at <= now() ORDER BY due_at LIMIT $1),
       (SELECT true FROM open_calls WHERE status = 'waiting' ORDER BY lane LIMIT 1)

-- name: vacuum
VACUUM (SKIP_LOCKED, TRUNCATE false, INDEX_CLEANUP on) steps, open_calls, timers, head, buckets
