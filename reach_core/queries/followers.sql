-- name: pages
-- For each reader, its task and a page of rows. They share a snapshot, so a task that is seen
-- final has no row still to come. A stand-in is final from the start, and ends when it is at rest.
SELECT t.trace_id, t.final AND (t.workflow <> '' OR t.waits IS NOT NULL), t.state,
       (SELECT max(position) FROM output WHERE root_id = t.trace_id),
       ARRAY(
           SELECT whole FROM (
               SELECT whole, sum(size) OVER (ORDER BY position) - size AS before FROM (
                   SELECT o AS whole, position, size FROM output o
                   WHERE root_id = t.trace_id AND position > asked.position AND t.id = ANY(lineage)
                   ORDER BY position LIMIT $3::int / 200 + 1  -- no row counts for less
               ) next
           ) sized WHERE before < $3::int
       )
FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY asked (task_id, position, number)
LEFT JOIN LATERAL (SELECT * FROM tasks WHERE id = asked.task_id OFFSET 0) t ON true
ORDER BY asked.number
