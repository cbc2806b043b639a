DELETE FROM shop.learned_aliases WHERE word = $1 RETURNING word
