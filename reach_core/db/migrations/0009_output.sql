-- How a call is streamed, if it is: in a task, what to show of it; outside one, who is to hear it.
ALTER TABLE open_calls ADD COLUMN stream json;

-- What tasks show as they work: see domain/output/ledger.py.
CREATE TABLE output (
    root_id text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    task_id text COLLATE "C" NOT NULL,
    lineage text[] NOT NULL,  -- the task and its ancestors, whose readers all see it
    agent text NOT NULL,
    step int NOT NULL,
    kind text NOT NULL,
    call text,
    strand bigint,
    start int NOT NULL,
    key text COLLATE "C",  -- what a replay knows it by, within its round
    round int NOT NULL,
    size int NOT NULL,
    data json NOT NULL,
    PRIMARY KEY (root_id, position),
    CHECK (kind IN ('progress', 'open', 'text', 'close', 'restart', 'truncated'))
);
CREATE INDEX ON output (task_id, key, round);

CREATE TABLE output_steps (
    task_id text COLLATE "C" NOT NULL,
    agent text COLLATE "C" NOT NULL,
    seq int NOT NULL,
    attempt int NOT NULL,
    round int NOT NULL,  -- how often its output has started again
    size int NOT NULL,
    strands json NOT NULL,
    PRIMARY KEY (task_id, agent, seq)
) WITH (fillfactor = 50);
