-- name: version
SELECT rules_version FROM head WHERE only_row

-- name: load
SELECT rules_version,
       (SELECT config FROM configs ORDER BY version DESC LIMIT 1),
       ARRAY(SELECT (agent, patterns) FROM subscriptions),
       ARRAY(SELECT agent FROM pauses),
       ARRAY(SELECT agent FROM backfills)
FROM head

-- name: advance
UPDATE head SET rules_version = rules_version + 1
