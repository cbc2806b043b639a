-- name: begin
SELECT clock_timestamp(), rules_version FROM head WHERE only_row

-- name: append
-- NOTIFY makes commits take turns, which the lock on `head` does anyway.
WITH locked AS (
    UPDATE head SET position = position + cardinality($1::entry[]) WHERE only_row
    RETURNING position - cardinality($1::entry[]) AS start, rules_version, clock_timestamp() AS at
), logged AS (
    INSERT INTO events
    SELECT start + e.ordinality, at, task_id, seq, kind, type, agent, cause, previous, test, data
    FROM locked, unnest($1::entry[]) WITH ORDINALITY e
)
SELECT rules_version, (SELECT count(pg_notify('reach_log', notice)) FROM unnest($2::text[]) notice)
FROM locked
