-- name: resting_or_missing
SELECT asked, t.*
FROM unnest($1::text[]) asked
LEFT JOIN LATERAL (SELECT * FROM tasks WHERE id = asked OFFSET 0) t ON true
WHERE t.id IS NULL OR t.final OR t.waits IS NOT NULL
