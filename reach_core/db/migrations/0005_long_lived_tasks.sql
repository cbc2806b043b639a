-- What keeps the cost of a task's next turn apart from its age.

ALTER TABLE tasks
    ADD crowded boolean NOT NULL DEFAULT false,  -- see domain/tasks/crowding.py
    ADD rewind_cost int NOT NULL DEFAULT 0;  -- see domain/rewinds.py
ALTER TABLE calls ADD adopted boolean NOT NULL DEFAULT false;  -- it goes by another call's id

-- The counts for which `tasks.occurrences` has no room.
CREATE TABLE occurrences (
    task_id text COLLATE "C",
    kind text COLLATE "C",
    count int NOT NULL,
    PRIMARY KEY (task_id, kind)
);

-- Each expression here leaves its query one index to choose, whatever the statistics say.
DROP INDEX calls_task_id_idx, timers_task_id_idx, inbox_task_id_idx, tasks_parent_id_idx;
CREATE INDEX ON calls (task_id, step) WHERE task_id IS NOT NULL;
CREATE INDEX calls_amended ON calls ((task_id || ''), undo_state, finished_at)
    WHERE undo_state IS NOT NULL OR adopted;
CREATE INDEX ON timers (task_id, kind, (due_at AT TIME ZONE 'UTC'));
CREATE INDEX ON inbox (task_id, coalesce(closed_at, 'infinity'));
CREATE INDEX ON tasks (parent_id, created_at) WHERE parent_id IS NOT NULL;

-- A move whose `data` is null had the task's `changes`, with every later `rewind` applied.
ALTER TYPE entry ADD ATTRIBUTE rewind text;
ALTER TABLE events ADD rewind text;
CREATE INDEX events_rewinds ON events (task_id, seq) WHERE rewind IS NOT NULL;

-- A line each, newest first. One that is a whole object makes those after it needless.
CREATE FUNCTION rewinds_after(task text, after int) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(string_agg(rewind, E'\n' ORDER BY seq DESC), '') FROM events
    WHERE task_id = task AND rewind IS NOT NULL AND seq > after AND seq <= coalesce((
        SELECT seq FROM events
        WHERE task_id = task AND rewind IS NOT NULL AND seq > after AND left(rewind, 1) = '{'
        ORDER BY seq LIMIT 1
    ), 2147483647)
);
