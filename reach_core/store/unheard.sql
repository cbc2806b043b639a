-- name: events
SELECT found.*
FROM unnest($1::text[], $2::text[], $3::int[], $4::int[]) wanted (task_id, type, after, count),
LATERAL (
    SELECT at, CASE WHEN data IS NULL THEN rewinds_after(task_id, seq) END,
           task_id, seq, kind, type, agent, cause, previous, test, data, event_id
    FROM events e
    WHERE task_id = wanted.task_id AND seq > wanted.after AND type = wanted.type AND kind <> 'note'
      -- A retry logs outside events again, for handlers. Waits have the first copy.
      AND ((SELECT retries IS NULL FROM tasks WHERE id = wanted.task_id) OR NOT EXISTS (
          SELECT FROM events WHERE task_id = e.task_id AND seq < e.seq
            AND (event_id, type, agent) = (e.event_id, e.type, e.agent)
      ))
    ORDER BY seq LIMIT wanted.count
) found

-- name: inputs
SELECT id, input FROM tasks WHERE id = ANY($1::text[])
