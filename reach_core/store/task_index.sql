-- name: progress
SELECT c.*, h.position AS head FROM index_cursor c, head h

-- name: lock
-- Reading large tasks' words takes a while, and the writer never waits for this lock.
SET LOCAL idle_in_transaction_session_timeout = '30s';
SET LOCAL enable_seqscan = off;
SELECT FROM index_cursor FOR UPDATE

-- name: cursor
SELECT c.position, swept, whole, fields, rules_version, i.id FROM index_cursor c, head, installation i

-- name: advance
UPDATE index_cursor SET position = $1, swept = $2, whole = whole OR $2::text IS NULL, fields = $3

-- name: changed
-- A task is indexed as it is now, so its later entries often need nothing.
SELECT task_id, first FROM (
    SELECT task_id, min(position) AS first, max(seq) AS seq FROM events
    WHERE position > $1 AND position <= $2 GROUP BY task_id
) e
WHERE seq > coalesce((SELECT seq FROM task_terms WHERE id = e.task_id), 0)
ORDER BY first

-- name: next_ids
SELECT ARRAY(SELECT id FROM tasks WHERE id > $1 ORDER BY id LIMIT $2)

-- name: indexed
SELECT ARRAY(SELECT id FROM task_terms WHERE id = ANY($1::text[]))

-- name: read
-- A name that starts with a control character is the pseudonym of an erased one.
SELECT number, t.* FROM unnest($1::text[]) WITH ORDINALITY wanted (task_id, number), LATERAL (
    SELECT last_seq,
           ARRAY(SELECT name FROM names WHERE task_id = id AND space = '#alias' AND name >= ' '),
           {task}
    FROM tasks WHERE id = wanted.task_id AND workflow <> '' OFFSET 0
) t
ORDER BY number

-- name: store
WITH stored AS (
    INSERT INTO task_terms AS t
    SELECT id, (SELECT number FROM segments WHERE first_id <= id ORDER BY first_id DESC LIMIT 1),
           seq, created_at, terms
    FROM unnest($1::task_terms[])
    ON CONFLICT (id) DO UPDATE SET seq = excluded.seq, terms = excluded.terms
    WHERE (t.seq, t.terms) <> (excluded.seq, excluded.terms)
    RETURNING segment, created_at
)
UPDATE segments s
SET stored = s.stored + new.stored,
    earliest = least(s.earliest, new.earliest), latest = greatest(s.latest, new.latest)
FROM (
    SELECT segment, count(*) AS stored, min(created_at) AS earliest, max(created_at) AS latest
    FROM stored GROUP BY segment
) new
WHERE s.number = new.segment

-- name: open_segment
-- `stored` counts rewrites too, and only says when to look. What overflows moves to the new segment.
WITH last AS (
    SELECT * FROM (SELECT * FROM segments ORDER BY first_id DESC LIMIT 1) s WHERE stored > $1
), overflow AS (
    SELECT t.id FROM last, LATERAL (
        SELECT id FROM task_terms WHERE id >= last.first_id ORDER BY id OFFSET $1
    ) t
), moved AS (
    UPDATE task_terms SET segment = (SELECT number + 1 FROM last)
    WHERE id = ANY(ARRAY(SELECT id FROM overflow))
    RETURNING id, segment, created_at
), recounted AS (
    UPDATE segments s SET stored = (SELECT count(*) FROM task_terms WHERE id >= s.first_id)
    FROM last WHERE s.number = last.number
)
INSERT INTO segments
SELECT segment, min(id), count(*), min(created_at), max(created_at) FROM moved GROUP BY segment

-- name: remove
DELETE FROM task_terms WHERE id = ANY($1::text[])

-- name: remove_empty_segments
DELETE FROM segments WHERE number IN (
    SELECT number
    FROM (SELECT *, lead(first_id) OVER (ORDER BY first_id) AS next_id FROM segments) s
    WHERE first_id <> '' AND next_id <= (SELECT min(id) FROM task_terms WHERE id >= s.first_id)
)
