-- What handlers that wait for a child or an event need to know of a task.

ALTER TABLE tasks
    ADD delegated boolean NOT NULL DEFAULT false,  -- a call of its parent waits for it
    ADD heard json;  -- see domain/tasks/hearing.py
