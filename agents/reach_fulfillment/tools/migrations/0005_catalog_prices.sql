-- Parsers compare the prices that customers state with the catalog's.
CREATE TRIGGER renew_catalog_version_for_price
AFTER UPDATE OF price ON shop.products
FOR EACH STATEMENT EXECUTE FUNCTION shop.renew_catalog_version();
