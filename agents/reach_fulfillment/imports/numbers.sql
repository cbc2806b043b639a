-- name: tasks_exist
SELECT to_regclass('reach.tasks') IS NOT NULL

-- name: order_numbers
-- The rest of a backordered order goes by its parent's key.
SELECT task.id, coalesce(task.key, parent.key, task.id)
FROM reach.tasks AS task LEFT JOIN reach.tasks AS parent ON parent.id = task.parent_id
WHERE task.id = ANY ($1)
