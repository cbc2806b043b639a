ALTER TABLE steps
    -- While it is ready, if its agent has `fair_by`: see domain/tasks/turns.py.
    ADD fair_key bigint,
    ADD turn bigint,
    -- Once it is suspected of killing its process: see domain/tasks/suspects.py.
    ADD company int,
    ADD trial_seconds int NOT NULL DEFAULT 0,
    ADD lone_crashes int NOT NULL DEFAULT 0;

DROP INDEX steps_ready;
CREATE INDEX steps_ready ON steps (agent, priority, turn, task_id)
    WHERE status = 'ready' AND company IS NULL;
CREATE INDEX steps_by_fair_key ON steps (fair_key, agent, priority, turn)
    WHERE status = 'ready' AND fair_key IS NOT NULL;
CREATE INDEX steps_suspected ON steps (agent, company, priority, task_id)
    WHERE status = 'ready' AND company IS NOT NULL;

ALTER TABLE processes ADD kept_slots int NOT NULL DEFAULT 0;  -- for suspects
