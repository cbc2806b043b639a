-- name: version
SELECT rules_version FROM head WHERE only_row

-- name: load
SELECT rules_version,
       (SELECT config FROM configs ORDER BY version DESC LIMIT 1),
       ARRAY(SELECT (agent, patterns) FROM subscriptions),
       ARRAY(SELECT agent FROM pauses),
       ARRAY(SELECT agent FROM backfills),
       ARRAY(SELECT (hash, coalesce(agent, name), role) FROM tokens WHERE revoked_at IS NULL),
       ARRAY(SELECT (likeness, decision, decided_by, decided_at) FROM precedents),
       (SELECT id FROM installation)
FROM head

-- name: advance
UPDATE head SET rules_version = rules_version + 1
