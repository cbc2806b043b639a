-- name: open_calls
SELECT tool, acts_for FROM open_calls WHERE task_id IS NULL AND strpos(acts_for::text, $1) > 0

-- name: tasks
SELECT max(id), coalesce(array_agg((id, acts_for::text)) FILTER (WHERE strpos(acts_for::text, $3) > 0), '{}')
FROM (SELECT id, acts_for FROM tasks WHERE id > $1 ORDER BY id LIMIT $2) page

-- name: pruned_tasks
SELECT ARRAY(SELECT id FROM pruned_tasks WHERE user_hash = $1)

-- name: audit_span
SELECT coalesce(min(position), 1), coalesce(max(position), 0) FROM audit

-- name: audit
-- A decision names its call, and not the call's user.
SELECT position, task_id, detail FROM audit
WHERE position >= $1 AND position < $1 + $2 AND detail IS NOT NULL
  AND (strpos(detail::text, '"user":' || $3) > 0 OR task_id IS NULL AND action = 'decision')

-- name: call_users
SELECT ARRAY(SELECT call_id FROM call_users WHERE user_hash = $1)
