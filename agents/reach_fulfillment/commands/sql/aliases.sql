SELECT word, sku FROM shop.learned_aliases ORDER BY word
