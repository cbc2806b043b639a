WITH noted AS (
    INSERT INTO shop.known_mails SELECT unnest($4::bytea[]) ORDER BY 1 ON CONFLICT DO NOTHING
)
UPDATE shop.mail_folders SET read_up_to = $3 WHERE name = $1 AND validity = $2 AND read_up_to < $3;
