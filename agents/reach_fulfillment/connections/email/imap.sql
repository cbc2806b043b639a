-- name: place
-- A folder that was renumbered, or put back from a backup, is read again from its start.
WITH first_seen AS (
    INSERT INTO shop.mail_folders (name, validity, old_up_to) VALUES ($1, $2, $3)
    ON CONFLICT (name) DO NOTHING
    RETURNING *
), renumbered AS (
    UPDATE shop.mail_folders SET
        validity = $2,
        read_up_to = 0,
        old_up_to = 0,
        -- If the old mail was not all noted yet, none of what is there now is surely new.
        since = CASE WHEN read_up_to < old_up_to THEN now() ELSE since END
    WHERE name = $1 AND (validity <> $2 OR read_up_to >= $4)
    RETURNING *
)
SELECT read_up_to, old_up_to, since FROM first_seen
UNION ALL
SELECT read_up_to, old_up_to, since FROM renumbered
UNION ALL
SELECT read_up_to, old_up_to, since FROM shop.mail_folders
WHERE name = $1 AND NOT EXISTS (SELECT FROM renumbered);

-- name: known
SELECT mark FROM shop.known_mails WHERE mark = ANY($1::bytea[]);

-- name: advance
WITH noted AS (
    INSERT INTO shop.known_mails SELECT unnest($4::bytea[]) ORDER BY 1 ON CONFLICT DO NOTHING
)
UPDATE shop.mail_folders SET read_up_to = $3 WHERE name = $1 AND validity = $2 AND read_up_to < $3;
