-- name: record
WITH locked AS (UPDATE head SET audit_position = audit_position + 1 RETURNING audit_position)
INSERT INTO audit SELECT audit_position, clock_timestamp(), $1, $2, $3, 'ok', NULL, $4 FROM locked
