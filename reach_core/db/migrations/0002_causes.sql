-- Idempotency keys are derived from what caused a write, so that a restored database repeats a
-- write under the key that it had. Rows that have none of this go by their ids.

-- Keeps apart the keys of two installations that use one outside service.
CREATE TABLE installation (id text NOT NULL);
INSERT INTO installation VALUES (gen_random_uuid());

ALTER TABLE tasks
    ADD origin text,  -- what caused it, if that is known apart from its id
    ADD occurrences json;  -- how often each kind of event has come
ALTER TABLE steps ADD cause text;  -- its event, and which occurrence of it
ALTER TABLE calls ADD key text;
ALTER TABLE open_calls ADD target text;  -- where its tool led when its approval was asked for

CREATE INDEX calls_paused ON open_calls (created_at) WHERE status = 'paused';

-- A person's decision on every conflict of one likeness, in the steps that had begun by then.
CREATE TABLE precedents (
    likeness text PRIMARY KEY,
    decision text NOT NULL,
    decided_by text NOT NULL,
    decided_at timestamptz NOT NULL
);
