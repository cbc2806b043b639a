-- name: doubt_queued_writes
-- As the calls of a core that is gone, they are resent under their key, verified or asked about.
UPDATE open_calls
SET status = 'running', holder = 'restored', tries = tries + 1, started_at = now(), due_at = NULL
WHERE effect = 'write' AND status IN ('waiting', 'delayed', 'paused')
RETURNING id

-- name: recount_lines
CALL recount_lines()

-- name: mark_restored
-- On the clock's pause, which lasts until the last agent is resumed.
INSERT INTO pauses VALUES ($1, true)
