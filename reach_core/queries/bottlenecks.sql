-- name: fronts
-- For each trunk that waits: its oldest call, and the buckets of that call's lane.
SELECT f.trunk, f.priority, front.lane, coalesce(head.tokens, 0) AS tokens,
       extract(epoch FROM now())::float8 AS now,
       ARRAY(SELECT (name, state, running) FROM buckets WHERE name = ANY(ARRAY(
           SELECT jsonb_array_elements_text(front.lane::jsonb - 0)))) AS buckets
FROM trunks f
CROSS JOIN LATERAL (SELECT coalesce(
    (SELECT lane FROM lines WHERE trunk || priority::text = f.trunk || f.priority::text
     ORDER BY since LIMIT 1), f.trunk) AS lane OFFSET 0) front
LEFT JOIN LATERAL (
    SELECT tokens FROM open_calls
    WHERE status = 'waiting' AND lane = front.lane AND priority = f.priority
    ORDER BY queued_at LIMIT 1) head ON true
WHERE f.waiting > 0
