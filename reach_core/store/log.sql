-- name: append
-- NOTIFY makes commits take turns, which the lock on `head` does anyway.
, locked AS (
    UPDATE head
    SET position = position + cardinality($1::entry[]),
        audit_position = audit_position + cardinality($2::audit_entry[])
    WHERE only_row AND (SELECT rows FROM written) >= 0  -- so that other cores do not wait for those
    RETURNING position - cardinality($1::entry[]) AS start,
              audit_position - cardinality($2::audit_entry[]) AS audit_start,
              rules_version, clock_timestamp() AS at
), audited AS (
    INSERT INTO audit
    SELECT audit_start + a.ordinality, at, actor, action, subject, outcome, task_id, detail
    FROM locked, unnest($2::audit_entry[]) WITH ORDINALITY a
), logged AS (
    INSERT INTO events
    SELECT start + e.ordinality, at, task_id, seq, kind, type, agent, cause, previous, test, data,
           event_id, rewind
    FROM locked, unnest($1::entry[]) WITH ORDINALITY e
)
SELECT rules_version, (SELECT count(pg_notify('reach_log', notice)) FROM unnest($3::text[]) notice)
FROM locked
