-- name: list
SELECT position, at, actor, action, subject, outcome, task_id, detail FROM audit
WHERE ($1::text IS NULL OR task_id = $1) AND ($2::text IS NULL OR actor = $2)
  AND ($3::text IS NULL OR action = $3) AND ($4::text IS NULL OR subject = $4)
  AND ($5::bigint IS NULL OR position < $5)
ORDER BY position DESC LIMIT $6
