-- name: resting_or_missing
-- A task is at rest only if its descendants are too, and none of them has a timer to act on.
SELECT asked, t.waits IS NOT NULL AND (t.children_since IS NULL AND NOT t.has_extras OR NOT EXISTS (
    WITH RECURSIVE family AS (
        SELECT t.id, t.waits
        UNION ALL
        SELECT child.* FROM family, LATERAL (
            SELECT id, waits FROM tasks WHERE parent_id = family.id AND workflow <> '' OFFSET 0
        ) child
    )
    SELECT FROM family
    WHERE waits IS NULL OR (SELECT min(due_at + '0s') FROM timers WHERE task_id = family.id) <= now()
)), {task}
FROM unnest($1::text[]) asked
LEFT JOIN LATERAL (SELECT * FROM tasks WHERE id = asked OFFSET 0) t ON true
WHERE t.id IS NULL OR t.final OR t.waits IS NOT NULL
