-- name: pauses
SELECT ARRAY(SELECT agent FROM pauses), EXISTS (SELECT FROM pauses WHERE restored),
       (SELECT config FROM configs ORDER BY version DESC LIMIT 1)

-- name: owed
SELECT DISTINCT agent, type FROM steps

-- name: held
-- $1: the agents to be resumed; $2: whether the clock is; $3: all agents; $4: whether running
-- writes are a dead core's; $5 to $8: the steps that beat a state's timeout; $9: rows of each kind.
WITH timed AS (
    SELECT m.*, t.workflow, t.state, t.key FROM timers m JOIN tasks t ON t.id = m.task_id
    WHERE $2 AND m.kind IN ('timeout', 'trigger', 'polled', 'emit', 'early')
), held_calls AS (
    SELECT * FROM open_calls
    WHERE effect = 'write' AND (agent = ANY($1::text[]) OR $2 AND agent <> ALL($3::text[]))
      AND (status IN ('paused', 'waiting', 'delayed', 'linked') OR $4 AND status = 'running')
), held (kind, task_id, subject, due_at) AS (
    SELECT CASE WHEN EXISTS (
               SELECT FROM steps s
               JOIN unnest($5::text[], $6::text[], $7::text[], $8::text[])
                    awaited (workflow, state, agent, type) USING (agent, type)
               WHERE s.task_id = m.task_id AND (awaited.workflow, awaited.state) = (m.workflow, m.state)
           ) THEN 'answered' ELSE 'timeouts' END,
           task_id, data->>'to', CASE WHEN due_at < '9000-01-01' THEN due_at END
    FROM timed m WHERE kind = 'timeout'
    UNION ALL
    SELECT 'triggers', NULL, key, due_at FROM timed WHERE kind IN ('trigger', 'polled')
    UNION ALL
    SELECT 'events', task_id, field_of(data, 'type'), due_at FROM timed WHERE kind IN ('emit', 'early')
    UNION ALL
    SELECT CASE role WHEN 'undo' THEN 'undos' ELSE 'writes' END, task_id,
           tool || ' under the idempotency key ' || key
           || CASE WHEN doubt OR status = 'running' THEN ', in doubt' ELSE '' END, NULL
    FROM held_calls
    UNION ALL
    -- A task's undos go one at a time, so only the first is a call yet.
    SELECT 'undos', task_id, 'then the undo of ' || tool, NULL FROM calls
    WHERE undo_state = 'due' AND task_id IN (SELECT task_id FROM held_calls)
    UNION ALL
    -- A step that waits for a person, a child or an event is not set off, unless by its deadline.
    SELECT 'steps', task_id, agent || ' handles ' || type, wakes.at FROM steps s, LATERAL (
        SELECT min(CASE WHEN c.item_id IS NOT NULL OR c.status IN ('child', 'event', 'sleeping')
                        THEN c.due_at ELSE now() END) AS at
        FROM open_calls c WHERE c.id = ANY(s.parked_on)
    ) wakes
    WHERE agent = ANY($1) AND status <> 'dead' AND (status <> 'parked' OR wakes.at IS NOT NULL)
)
SELECT ranked.*, t.key, t.workflow, t.state FROM (
    SELECT *, count(*) OVER kinds AS total, count(*) FILTER (WHERE due_at > now()) OVER kinds AS later,
           row_number() OVER (kinds ORDER BY due_at NULLS FIRST, task_id, subject) AS place
    FROM held WINDOW kinds AS (PARTITION BY kind)
) ranked LEFT JOIN tasks t ON t.id = task_id
WHERE place <= $9 ORDER BY place
