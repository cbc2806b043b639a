-- name: next
SELECT * FROM backfills ORDER BY agent LIMIT 1

-- name: events
SELECT position, task_id, seq, type FROM events
WHERE position > $1 AND position <= $2 AND kind <> 'note' AND NOT test ORDER BY position LIMIT 1000

-- name: advance
UPDATE backfills SET position = greatest(position, $2) WHERE agent = $1

-- name: finish
DELETE FROM backfills WHERE agent = $1
