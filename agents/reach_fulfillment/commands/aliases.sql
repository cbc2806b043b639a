-- name: forget_alias
DELETE FROM shop.learned_aliases WHERE word = $1 RETURNING word

-- name: aliases
SELECT word, sku FROM shop.learned_aliases ORDER BY word
