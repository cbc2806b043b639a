-- For the list of decided items, which starts with the last to close.
CREATE INDEX inbox_closed ON inbox (closed_at, id) WHERE closed_at IS NOT NULL;
