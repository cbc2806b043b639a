-- name: counts
SELECT * FROM state_counts WHERE tasks > 0 ORDER BY workflow, state

-- name: task
SELECT * FROM tasks WHERE id = $1

-- name: steps
-- Each agent's next, before any that wait behind one.
SELECT * FROM (
    SELECT agent, seq, type, status, failures, count(*) OVER () AS owed FROM steps WHERE task_id = $1
    ORDER BY status = 'held', seq, agent LIMIT $2
) first
ORDER BY seq, agent
