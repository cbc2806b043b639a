-- name: forebears
-- A stand-in may have a parent, but is none of its descendants.
WITH RECURSIVE line AS (
    SELECT id AS child, id, workflow, parent_id FROM tasks WHERE id = ANY($1::text[])
    UNION ALL
    SELECT child, parent.* FROM line, LATERAL (
        SELECT id, workflow, parent_id FROM tasks WHERE id = line.parent_id OFFSET 0
    ) parent
    WHERE line.workflow <> ''
)
SELECT child, id, workflow FROM line WHERE id <> child

-- name: sum_families
WITH RECURSIVE family AS (
    SELECT id AS root, id, tokens, money FROM tasks WHERE id = ANY($1::text[])
    UNION ALL
    SELECT root, child.* FROM family, LATERAL (
        SELECT id, tokens, money FROM tasks WHERE parent_id = family.id AND workflow <> '' OFFSET 0
    ) child
)
SELECT root, sum(tokens)::bigint, sum(money) FROM family GROUP BY root

-- name: lock_spending
INSERT INTO spending SELECT unnest($1::text[]), now(), 0, NULL, NULL
ON CONFLICT (account) DO UPDATE SET tokens = spending.tokens
RETURNING *, ctid
