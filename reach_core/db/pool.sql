-- name: configure
SELECT set_config(name, value, false) FROM unnest($1::text[], $2::text[]) setting (name, value)
UNION ALL
-- Every other level waits for the disk, and is the administrator's choice about standbys.
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off'
