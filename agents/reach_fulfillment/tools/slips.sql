-- name: note_printed
INSERT INTO shop.printed_slips SELECT unnest($1::text[]) ORDER BY 1 ON CONFLICT DO NOTHING

-- name: unprinted
SELECT ARRAY(
    SELECT slip FROM unnest($1::text[]) AS asked (slip)
    WHERE EXISTS (TABLE shop.printed_slips)
        AND NOT EXISTS (SELECT FROM shop.printed_slips WHERE slip = asked.slip)
)
