-- name: usage
SELECT CASE $1::text WHEN 'agent' THEN agent WHEN 'tool' THEN tool ELSE task_id END COLLATE "C" AS name,
       count(*) AS calls, count(error) AS failed, sum(tokens)::bigint AS tokens,
       trim_scale(sum(money))::text AS cost
FROM calls WHERE $2::timestamptz IS NULL OR finished_at >= $2
GROUP BY 1 ORDER BY sum(money) DESC, tokens DESC, calls DESC, name LIMIT $3

-- name: lines
SELECT family, priority, waiting, running, extract(epoch FROM now())::float8 - least(
    (SELECT since FROM lines WHERE family || priority::text = f.family || f.priority::text
     ORDER BY since LIMIT 1),
    (SELECT extract(epoch FROM queued_at)::float8 FROM open_calls
     WHERE status = 'waiting' AND lane = f.family AND priority = f.priority
     ORDER BY queued_at LIMIT 1)
) AS oldest
FROM families f WHERE waiting > 0 OR running > 0

-- name: last_minute
-- Rates are over the time since the first sample, so that a limit just put to use reads true.
SELECT name, priority, sum(granted)::int AS granted, sum(waited) / sum(granted) AS mean_wait,
       max(longest) AS max_wait, sum(granted) / max(seconds) AS calls_per_second,
       sum(tokens)::float8 / max(seconds) AS tokens_per_second
FROM (
    SELECT *, greatest(1, extract(epoch FROM now() - min(at) OVER (PARTITION BY name)))::float8 AS seconds
    FROM limit_samples WHERE at > now() - interval '1 minute'
) recent
GROUP BY 1, 2

-- name: history
SELECT name, at, priority, granted, waited / granted FROM limit_samples
WHERE at > now() - make_interval(secs => $1) ORDER BY at

-- name: throttled
SELECT name, state, extract(epoch FROM now())::float8 FROM buckets
WHERE paused_until > 0 AND paused_until > extract(epoch FROM now())::float8 - 60
ORDER BY paused_until DESC LIMIT 1000
