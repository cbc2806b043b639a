-- name: begin
-- Nothing waits for the disk: the commit of the step or the call that follows takes these rows
-- with it. The lock is erasure's, so that nothing is added behind its back.
SELECT set_config('synchronous_commit', 'off', true),
       pg_advisory_xact_lock_shared(hashtext('reach'), hashtext('erasure'))

-- name: lock_families
-- So that positions are in commit order within a family.
SELECT pg_advisory_xact_lock(hashtext('reach output'), family) FROM (
    SELECT DISTINCT hashtext((SELECT trace_id FROM tasks WHERE id = asked)) AS family
    FROM unnest($1::text[]) asked ORDER BY 1
) families

-- name: speakers
-- Positions follow the clock, so that none is given twice even if the last rows were lost.
SELECT s.task_id, s.agent, s.seq, t.trace_id AS root_id,
       ARRAY(
           WITH RECURSIVE line AS (
               SELECT t.id, t.parent_id
               UNION ALL
               SELECT up.* FROM line, LATERAL (
                   SELECT id, parent_id FROM tasks WHERE id = line.parent_id OFFSET 0
               ) up
           )
           SELECT id FROM line
       ) AS lineage,
       CASE WHEN s.status = 'running' THEN s.lease END AS lease,
       -- From the log, since a person's retry sets the step's own counts back.
       1 + (SELECT count(*) FROM events
            WHERE s.runs > 1 AND task_id = s.task_id AND seq > s.seq AND kind = 'note'
              AND (agent, cause) = (s.agent, s.seq)
              AND type IN ('failed', 'lost', 'dead', 'superseded')) AS attempt,
       o.attempt AS shown_attempt,
       coalesce(o.round, 0) AS round, coalesce(o.size, 0) AS size, o.strands,
       ARRAY(
           SELECT asked_key FROM json_array_elements_text(asked.keys) asked_key
           WHERE (SELECT max(round) FROM output WHERE task_id = s.task_id AND key = asked_key) = o.round
       ) AS keys,
       (SELECT coalesce(sum(size), 0) FROM output_steps WHERE task_id = s.task_id) AS task_size,
       greatest(
           (SELECT max(position) FROM output WHERE root_id = t.trace_id),
           (extract(epoch FROM clock_timestamp()) * 1e6)::bigint
       ) AS position
FROM unnest($1::text[], $2::text[], $3::int[], $4::json[]) asked (task_id, agent, seq, keys),
     LATERAL (
         SELECT * FROM steps
         WHERE task_id = asked.task_id AND agent = asked.agent AND seq = asked.seq AND NOT simulated
         OFFSET 0
     ) s,
     LATERAL (SELECT id, parent_id, trace_id FROM tasks WHERE id = s.task_id OFFSET 0) t
LEFT JOIN LATERAL (
    SELECT * FROM output_steps WHERE task_id = s.task_id AND agent = s.agent AND seq = s.seq OFFSET 0
) o ON true

-- name: save
-- Answers with the mailboxes of the cores, which are to be told.
WITH added AS (
    INSERT INTO output SELECT * FROM unnest($1::output[])
), noted AS (
    INSERT INTO output_steps SELECT * FROM unnest($2::output_steps[])
    ON CONFLICT (task_id, agent, seq) DO UPDATE
    SET (attempt, round, size, strands)
        = (excluded.attempt, excluded.round, excluded.size, excluded.strands)
)
SELECT ARRAY(SELECT coalesce(mailbox, id) FROM processes WHERE agent IS NULL AND id <> $3)
