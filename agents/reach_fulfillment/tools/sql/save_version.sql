UPDATE shop.version SET version = $1
