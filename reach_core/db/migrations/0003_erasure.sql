-- What `forget` needs in order to reach rows that outlive others. `user_hash` is salted with the
-- installation's id: see domain/pseudonyms.py.

-- A pruned task, for as long as the audit trail has rows of it or of its descendants.
CREATE TABLE pruned_tasks (
    id text COLLATE "C" PRIMARY KEY,
    parent_id text COLLATE "C",
    workflow text NOT NULL,
    user_hash text
);
CREATE INDEX ON pruned_tasks (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX ON pruned_tasks (user_hash) WHERE user_hash IS NOT NULL;

-- The user of a call with no task, once the audit row that named them has been pruned.
CREATE TABLE call_users (
    call_id text COLLATE "C",
    user_hash text,
    PRIMARY KEY (call_id, user_hash)
);
CREATE INDEX ON call_users (user_hash);

ALTER TABLE audit ADD erased_by bigint;  -- for a row with no task: the row that lists its erasure

ALTER TABLE pauses ADD restored boolean NOT NULL DEFAULT false;
