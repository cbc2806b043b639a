SELECT version FROM shop.version
