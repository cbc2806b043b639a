-- SKUs and warehouses sort by their bytes, so that no result depends on the database's collation.
CREATE SCHEMA shop;

CREATE TABLE shop.products (
    sku text COLLATE "C" PRIMARY KEY,
    name text NOT NULL,
    aliases text[] NOT NULL DEFAULT '{}',
    price numeric NOT NULL CHECK (price >= 0),
    weight_kg numeric NOT NULL CHECK (weight_kg >= 0),
    substitute text COLLATE "C"
);

-- A trigger keeps the version, so that parsers also notice an edit made in plain SQL.
CREATE TABLE shop.catalog (version uuid NOT NULL);
INSERT INTO shop.catalog VALUES (gen_random_uuid());

CREATE FUNCTION shop.renew_catalog_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE shop.catalog SET version = gen_random_uuid();
    RETURN NULL;
END $$;

CREATE TRIGGER renew_catalog_version
AFTER INSERT OR DELETE OR TRUNCATE OR UPDATE OF sku, name, aliases ON shop.products
FOR EACH STATEMENT EXECUTE FUNCTION shop.renew_catalog_version();

CREATE TABLE shop.warehouses (
    code text COLLATE "C" PRIMARY KEY,
    country text NOT NULL,
    latitude float8 NOT NULL,
    longitude float8 NOT NULL,
    timezone text NOT NULL,
    cutoff time NOT NULL,
    working_days text[] NOT NULL
);

CREATE TABLE shop.rates (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    carrier text NOT NULL,
    service text NOT NULL,
    origin text NOT NULL,
    zone text[] NOT NULL,
    max_km float8,
    max_kg numeric,
    price numeric NOT NULL,
    per_kg numeric NOT NULL,
    days integer NOT NULL,
    working_days text[] NOT NULL
);

CREATE TABLE shop.stock (
    sku text COLLATE "C" REFERENCES shop.products,
    warehouse text COLLATE "C" REFERENCES shop.warehouses,
    available bigint NOT NULL CONSTRAINT never_oversold CHECK (available >= 0),
    PRIMARY KEY (sku, warehouse)
);

-- The ids of reservations and shipments are the idempotency keys of the calls that made them.
CREATE TABLE shop.reservations (
    id text PRIMARY KEY,
    task_id text,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE shop.reserved_items (
    reservation text REFERENCES shop.reservations,
    warehouse text COLLATE "C",
    sku text COLLATE "C",
    quantity bigint NOT NULL CHECK (quantity > 0),
    released boolean NOT NULL DEFAULT false,
    PRIMARY KEY (reservation, warehouse, sku),
    CONSTRAINT stocked FOREIGN KEY (sku, warehouse) REFERENCES shop.stock
);

-- No foreign keys: the stock may be kept in another system.
CREATE TABLE shop.shipments (
    id text PRIMARY KEY,
    task_id text,
    reservation text NOT NULL,
    tracking text NOT NULL,
    warehouse text COLLATE "C" NOT NULL,
    carrier text NOT NULL,
    service text NOT NULL,
    items jsonb NOT NULL,
    weight_kg numeric NOT NULL,
    cost numeric NOT NULL,
    leaves date NOT NULL,
    arrives date NOT NULL,
    destination json NOT NULL, -- not jsonb, which refuses a NUL in an address
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX ON shop.shipments (reservation);

-- What waiting orders need, and the warehouses that can reach them.
CREATE TABLE shop.backorders (
    id text PRIMARY KEY,
    task_id text NOT NULL,
    items jsonb NOT NULL,
    warehouses text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
