DELETE FROM shop.backorders WHERE id = $1 RETURNING true
