-- name: tip
SELECT coalesce(s.last, 0), coalesce(s.link, ''), head.audit_position
FROM head LEFT JOIN (SELECT * FROM seals ORDER BY first DESC LIMIT 1) s ON true

-- name: rows
-- An erased detail counts by its kept hash, but only if its erasure, or its task's, is on record.
SELECT position, substring(sha256(convert_to(
    ARRAY[position::text, extract(epoch FROM at)::text, actor, action, subject, outcome, task_id,
          encode(coalesce(sha256(convert_to(detail::text, 'UTF8')), (
              SELECT a.erased FROM audit WHERE task_id = a.task_id AND action = 'forget' LIMIT 1
          ), (
              SELECT a.erased FROM audit WHERE position = a.erased_by
                AND CASE WHEN action = 'forget' THEN detail::jsonb->'rows' @> to_jsonb(a.position) END
          )), 'hex')]::text,
    'UTF8')) FOR 16)
FROM audit a WHERE position BETWEEN $1 AND $2

-- name: seal
INSERT INTO seals VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING

-- name: pruning_is_recorded
SELECT true FROM audit WHERE position > $1 AND action = 'prune' AND subject = $1::text LIMIT 1

-- name: seals_after
SELECT * FROM seals WHERE first > $1 ORDER BY first LIMIT 64
