-- name: entries
SELECT * FROM events WHERE task_id = $1 AND seq <= $2 ORDER BY seq DESC LIMIT $3

-- name: rewinds
SELECT rewinds_after($1, $2)

-- name: calls
SELECT * FROM (
    SELECT id, tool, agent, step, effect, CASE WHEN error IS NULL THEN 'done' ELSE 'failed' END AS status,
           source, args, error, tries, undo_state IS NOT DISTINCT FROM 'done' AS undone,
           created_at, started_at, finished_at, tokens, money::text AS cost,
           -- A page of embeddings or of very long replies would be too much to fetch.
           CASE WHEN starts_with(tool, 'model.') AND length(result::text) <= 65536 THEN result END AS reply
    FROM calls WHERE task_id = $1
    UNION ALL
    SELECT id, tool, agent, step, effect, status, NULL, args, NULL, tries, false,
           created_at, started_at, NULL, 0, '0', NULL
    FROM open_calls WHERE task_id = $1
) made
WHERE $2::timestamptz IS NULL OR (created_at, id) <= ($2, $3::text)
ORDER BY created_at DESC, id DESC LIMIT $4
