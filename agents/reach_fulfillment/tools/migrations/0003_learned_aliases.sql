-- Apart from the products' own aliases, and with no foreign key, so that no import loses them.
CREATE TABLE shop.learned_aliases (
    word text COLLATE "C" PRIMARY KEY,
    sku text COLLATE "C" NOT NULL,
    kept_at timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX ON shop.learned_aliases (sku);

CREATE TRIGGER renew_catalog_version
AFTER INSERT OR DELETE OR TRUNCATE OR UPDATE ON shop.learned_aliases
FOR EACH STATEMENT EXECUTE FUNCTION shop.renew_catalog_version();
