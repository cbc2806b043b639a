-- name: descendants
WITH RECURSIVE family AS (
    SELECT id FROM tasks WHERE id = $1
    UNION ALL
    SELECT child.id FROM family JOIN tasks child ON parent_id = family.id AND workflow <> ''
)
SELECT ARRAY(SELECT id FROM family)

-- name: usage
-- What a task used is handed up to each of its ancestors, as far as the task $6.
WITH RECURSIVE used AS (
    SELECT CASE $1::text WHEN 'agent' THEN agent WHEN 'tool' THEN tool WHEN 'user' THEN user_id
           ELSE task_id END COLLATE "C" AS name,
           count(*) AS calls, count(error) AS failed, sum(tokens) AS tokens, sum(money) AS money
    FROM calls
    WHERE ($2::timestamptz IS NULL OR finished_at >= $2)
      AND ($3::timestamptz IS NULL OR finished_at < $3)
      AND ($4::text IS NULL OR user_id = $4) AND ($5::text[] IS NULL OR task_id = ANY($5))
    GROUP BY 1
    UNION ALL
    SELECT t.parent_id, used.calls, failed, used.tokens, used.money
    FROM used JOIN tasks t ON t.id = name
    WHERE $1 = 'task' AND t.parent_id IS NOT NULL AND t.workflow <> '' AND t.id IS DISTINCT FROM $6
)
SELECT name, sum(calls)::bigint AS calls, sum(failed)::bigint AS failed,
       sum(tokens)::bigint AS tokens, trim_scale(sum(money))::text AS cost
FROM used GROUP BY 1 ORDER BY sum(money) DESC, tokens DESC, calls DESC, name LIMIT $7

-- name: lines
SELECT trunk, priority, waiting, running, extract(epoch FROM now())::float8 - least(
    (SELECT since FROM lines WHERE trunk || priority::text = f.trunk || f.priority::text
     ORDER BY since LIMIT 1),
    (SELECT extract(epoch FROM queued_at)::float8 FROM open_calls
     WHERE status = 'waiting' AND lane = f.trunk AND priority = f.priority
     ORDER BY queued_at LIMIT 1)
) AS oldest
FROM trunks f WHERE waiting > 0 OR running > 0

-- name: last_minute
-- Rates are over the time since the first sample, so that a limit just put to use reads true.
SELECT name, priority, sum(granted)::int AS granted, sum(waited) / sum(granted) AS mean_wait,
       max(longest) AS max_wait, sum(granted) / max(seconds) AS calls_per_second,
       sum(tokens)::float8 / max(seconds) AS tokens_per_second
FROM (
    SELECT *, greatest(1, extract(epoch FROM now() - min(at) OVER (PARTITION BY name)))::float8 AS seconds
    FROM limit_samples WHERE at > now() - interval '1 minute'
) recent
GROUP BY 1, 2 HAVING sum(granted) > 0  -- a grant that was given back counts against a later sample

-- name: history
SELECT name, at, priority, granted, waited / granted FROM limit_samples
WHERE at > now() - make_interval(secs => $1) AND granted > 0 ORDER BY at

-- name: throttled
SELECT name, state, extract(epoch FROM now())::float8 FROM buckets
WHERE paused_until > 0 AND paused_until > extract(epoch FROM now())::float8 - 60
ORDER BY paused_until DESC LIMIT 1000

-- name: used
SELECT greatest(sum(granted), 0)::float8 AS calls, greatest(sum(tokens), 0)::float8 AS tokens
FROM limit_samples WHERE name = $1 AND at > now() - make_interval(secs => least($2::float8, 86400))
