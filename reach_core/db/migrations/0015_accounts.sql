-- One table for the budgets of agents, users and families: see domain/limits/budgets.py.

ALTER TABLE spending RENAME agent TO account;
UPDATE spending SET account = 'agent:' || account;
ALTER TABLE spending
    ALTER account TYPE text COLLATE "C",
    ADD summed_under bigint;  -- a task's: the version of the rules when its family was added up

-- As JSON, since an id may hold \u0000. PostgreSQL cannot look into JSON that does.
ALTER TABLE calls ADD user_id text;
UPDATE calls c SET user_id = (replace(t.acts_for::text, '\u0000', '\ufffd')::json -> 'id')::text
FROM tasks t WHERE t.id = c.task_id AND t.acts_for IS NOT NULL;
