-- Loaded rows end with their ctid, which cannot change while we hold the lock, and are written back
-- by it: that join has only one plan, whatever the statistics say.

-- name: insert
INSERT INTO {table} SELECT * FROM unnest($1::{table}[])

-- name: update
UPDATE {table} t SET ({columns}) = ({values}) FROM unnest($1::{table}[]) WITH ORDINALITY u
WHERE t.ctid = ($2::tid[])[u.ordinality]

-- name: delete
DELETE FROM {table} WHERE ctid = ANY($1::tid[])
