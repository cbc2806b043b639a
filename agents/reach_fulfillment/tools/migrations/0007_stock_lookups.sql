CREATE INDEX ON shop.backorders USING gin (items);
CREATE INDEX ON shop.products (upper(sku));
