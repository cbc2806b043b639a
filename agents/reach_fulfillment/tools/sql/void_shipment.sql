-- The audit trail keeps the record. Without the row, its stock can be released.
DELETE FROM shop.shipments WHERE reservation = $1 AND tracking = $2 RETURNING true
