-- What tasks are found by: see store/task_index.py. Cores fill it, for older tasks too.

CREATE TABLE task_terms (
    id text COLLATE "C" PRIMARY KEY,
    segment bigint NOT NULL,
    seq int NOT NULL,  -- the task's latest entry when it was read
    created_at timestamptz NOT NULL,
    terms bigint[] NOT NULL
);
-- A reader goes through the pending list once for each segment, so it is kept short.
CREATE INDEX ON task_terms USING gin ((terms || segment)) WITH (gin_pending_list_limit = 256);

-- Each holds the tasks from its first id up to the next segment's.
CREATE TABLE segments (
    number bigint PRIMARY KEY,
    first_id text COLLATE "C" NOT NULL UNIQUE,
    stored int NOT NULL,
    earliest timestamptz,
    latest timestamptz
);
INSERT INTO segments VALUES (0, '', 0);

CREATE TABLE index_cursor (
    position bigint NOT NULL,
    swept text,  -- the last id that the sweep has reached; null when none is under way
    whole boolean NOT NULL,  -- a sweep has ended
    fields json NOT NULL  -- as they were declared when the last began
);
INSERT INTO index_cursor SELECT position, '', false, '{}' FROM head;
