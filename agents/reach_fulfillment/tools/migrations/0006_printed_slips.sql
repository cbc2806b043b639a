-- A parcel that was never on a pick list has not been packed.
CREATE TABLE shop.printed_slips (slip text PRIMARY KEY);
