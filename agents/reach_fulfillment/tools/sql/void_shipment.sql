-- The audit trail keeps the record.
DELETE FROM shop.shipments WHERE tracking = $1 RETURNING true
