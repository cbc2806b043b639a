-- name: by_state
-- The newest of each state, merged. Written as a range of rows, it can only use the census's
-- index by state; given equalities, the planner may walk all ids in search of a rare state.
SELECT * FROM tasks WHERE id = ANY(ARRAY(
    SELECT newest.id FROM state_counts s, LATERAL (
        SELECT id FROM census c
        WHERE (workflow, state) >= (s.workflow, s.state)
          AND (workflow, state, id) < (s.workflow, s.state, coalesce($3::text, 'g'))
          AND ($4::timestamptz IS NULL OR created_at >= $4)
          AND ($5::timestamptz IS NULL OR created_at < $5)
          AND ($2::text IS NULL OR (SELECT state FROM tasks WHERE id = c.id) = $2)
          AND ($7::text[] IS NULL OR (SELECT NOT final FROM tasks WHERE id = c.id))
          AND ($8::boolean IS NULL OR test = $8)
        ORDER BY workflow DESC, state DESC, id DESC LIMIT $6
    ) newest
    WHERE s.tasks > 0 AND ($1::text IS NULL OR s.workflow = $1) AND ($2 IS NULL OR s.state = $2)
      AND ($7 IS NULL OR s.workflow || '.' || s.state = ANY($7))
      AND CASE $8 WHEN true THEN s.tests > 0 WHEN false THEN s.tasks > s.tests ELSE true END
    ORDER BY newest.id DESC LIMIT $6
))
ORDER BY id DESC

-- name: related
-- The arrays are worked out first, so that a key or a parent is never sought by walking all ids.
SELECT * FROM tasks
WHERE workflow <> '' AND ($1::text IS NULL OR workflow = $1) AND ($2::text IS NULL OR state = $2)
  AND ($3::text IS NULL OR id < $3)
  AND ($4::timestamptz IS NULL OR created_at >= $4) AND ($5::timestamptz IS NULL OR created_at < $5)
  AND ($7::text IS NULL OR id = ANY(ARRAY(SELECT task_id FROM names WHERE name = $7 AND space NOT LIKE '#event%')))
  AND ($8::text IS NULL OR id = ANY(ARRAY(SELECT id FROM tasks WHERE parent_id = $8)))
  AND ($9::bigint[] IS NULL OR (SELECT terms @> $9 FROM task_terms WHERE id = tasks.id))
ORDER BY id DESC LIMIT $6

-- name: by_index_only
SET LOCAL enable_seqscan = off

-- name: by_terms
-- Segment by segment, newest first, until the page is full. Each OFFSET 0 keeps a loop in its place.
-- A task may have moved since it was indexed, so its state is looked at again.
SELECT t.* FROM (
    SELECT number FROM segments
    WHERE first_id < coalesce($3::text, 'g')
      AND latest >= coalesce($4::timestamptz, '-infinity')
      AND earliest < coalesce($5::timestamptz, 'infinity')
    ORDER BY first_id DESC OFFSET 0
) s, LATERAL (
    SELECT id FROM (
        SELECT id, created_at FROM task_terms
        WHERE (terms || segment) @> ($7::bigint[] || s.number) OFFSET 0
    ) shelved
    WHERE id < coalesce($3, 'g')
      AND created_at >= coalesce($4, '-infinity') AND created_at < coalesce($5, 'infinity')
    ORDER BY id DESC OFFSET 0
) found, LATERAL (
    SELECT * FROM tasks
    WHERE id = found.id AND workflow = coalesce($1, workflow) AND state = coalesce($2, state)
      AND final IS DISTINCT FROM $8::boolean
    OFFSET 0
) t
LIMIT $6
