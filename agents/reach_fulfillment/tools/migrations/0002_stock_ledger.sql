ALTER TABLE shop.warehouses
    ADD street text, ADD town text, ADD region text, ADD postcode text, ADD phone text;

-- What is neither held nor dispatched was given back.
ALTER TABLE shop.reserved_items
    ADD held bigint NOT NULL DEFAULT 0,
    ADD dispatched bigint NOT NULL DEFAULT 0,
    ADD CONSTRAINT accounted CHECK (held >= 0 AND dispatched >= 0 AND held + dispatched <= quantity);

-- Version 1 did not note what had left. Without a task to ask, a label is the only sign of it.
UPDATE shop.reserved_items AS item SET dispatched = quantity
WHERE NOT released AND EXISTS (
    SELECT FROM shop.shipments WHERE (reservation, warehouse) = (item.reservation, item.warehouse)
);

-- A task knows better: a label may be for goods that still wait, and a shop's own carrier tool
-- leaves no label here. A task that retention has deleted had ended, and kept its stock.
DO $$ BEGIN
    IF to_regclass('reach.tasks') IS NOT NULL THEN
        UPDATE shop.reserved_items AS item
        SET dispatched = CASE
            WHEN task.id IS NULL OR task.state = 'shipped' THEN quantity
            WHEN task.id IN (SELECT parent_id FROM reach.tasks WHERE workflow = 'shipment')
                THEN quantity
            WHEN task.state IN ('cancelled', 'failed') THEN 0
            WHEN task.workflow = 'order' AND task.final THEN quantity
            WHEN task.workflow = 'order' THEN 0
            ELSE dispatched
        END
        FROM shop.reservations LEFT JOIN reach.tasks AS task ON task.id = task_id
        WHERE reservations.id = item.reservation AND task_id IS NOT NULL AND NOT released;
    END IF;
END $$;

UPDATE shop.reserved_items SET held = quantity WHERE NOT released AND dispatched = 0;
ALTER TABLE shop.reserved_items DROP released;

ALTER TABLE shop.stock ADD on_hand bigint, ADD reserved bigint NOT NULL DEFAULT 0;
UPDATE shop.stock SET reserved = item.held
FROM (SELECT sku, warehouse, sum(held) AS held FROM shop.reserved_items GROUP BY 1, 2) AS item
WHERE (item.sku, item.warehouse) = (stock.sku, stock.warehouse);
UPDATE shop.stock SET on_hand = available + reserved;
ALTER TABLE shop.stock DROP available;
ALTER TABLE shop.stock
    ALTER on_hand SET NOT NULL,
    ADD available bigint GENERATED ALWAYS AS (on_hand - reserved) STORED,
    ADD CONSTRAINT never_oversold CHECK (reserved BETWEEN 0 AND on_hand);

-- Their ids are the idempotency keys of the calls that made them.
CREATE TABLE shop.releases (id text PRIMARY KEY);
CREATE TABLE shop.dispatches (id text PRIMARY KEY, recalled boolean NOT NULL DEFAULT false);

-- A shelf's units add up to its on_hand. No foreign keys: the history outlives a product.
CREATE TABLE shop.movements (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    sku text COLLATE "C" NOT NULL,
    warehouse text COLLATE "C" NOT NULL,
    kind text NOT NULL CHECK (
        kind IN ('opening', 'count', 'goods_in', 'adjustment', 'dispatch', 'recall', 'return')
    ),
    units bigint NOT NULL,
    source text, -- the file and line, or a person's note
    task_id text,
    dispatch text,
    reservation text,
    CONSTRAINT was_reserved CHECK (dispatch IS NULL OR reservation IS NOT NULL)
);

INSERT INTO shop.movements (sku, warehouse, kind, units)
SELECT sku, warehouse, 'opening', on_hand FROM shop.stock WHERE on_hand > 0 ORDER BY 1, 2;

-- The fingerprints of the tables of movements that were imported, so that none counts twice.
CREATE TABLE shop.receipts (fingerprint text PRIMARY KEY, at timestamptz NOT NULL DEFAULT now());

CREATE INDEX ON shop.movements (dispatch) WHERE dispatch IS NOT NULL;
CREATE INDEX ON shop.reservations (task_id);
CREATE INDEX ON shop.shipments (tracking);
DROP INDEX shop.shipments_reservation_idx;

CREATE TABLE shop.version (version integer NOT NULL);
INSERT INTO shop.version VALUES (2);
