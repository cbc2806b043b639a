-- What the limiter knows of `open_calls` without reading it. All of it changes under `head`, in
-- the transaction that changes the calls.

-- A trunk is a lane with its customer left out, so the config bounds their number.
CREATE TABLE trunks (
    trunk text COLLATE "C" NOT NULL,
    priority smallint NOT NULL,
    waiting int NOT NULL,
    running int NOT NULL,
    PRIMARY KEY (trunk, priority)
) WITH (fillfactor = 20);

-- The lanes of customers, while calls wait in them.
CREATE TABLE lines (
    lane text COLLATE "C" NOT NULL,
    priority smallint NOT NULL,
    trunk text COLLATE "C" NOT NULL,
    waiting int NOT NULL,
    ticket float8 NOT NULL,  -- its turn under `fair_by`
    since float8 NOT NULL,
    gate text COLLATE "C" NOT NULL,  -- the bucket that holds it up; empty while it is awake
    opens_at float8,
    PRIMARY KEY (lane, priority)
);
CREATE INDEX lines_in_turn ON lines (gate, trunk, priority, ticket, since);
CREATE INDEX lines_by_age ON lines ((trunk || priority::text), since);
CREATE INDEX lines_due ON lines (opens_at) WHERE opens_at IS NOT NULL;

ALTER TABLE buckets
    ADD waiting int NOT NULL DEFAULT 0,
    ADD running int NOT NULL DEFAULT 0,
    ADD claimant text COLLATE "C",  -- a lane that needs it, but is held up by another
    ADD overflows boolean NOT NULL DEFAULT false,
    ADD paused_until float8 NOT NULL DEFAULT 0,
    SET (fillfactor = 70);
UPDATE buckets SET paused_until = (state ->> 'paused_until')::float8;
CREATE INDEX buckets_overflowing ON buckets (overflows) WHERE overflows;
CREATE INDEX buckets_paused ON buckets (paused_until) WHERE paused_until > 0;

-- For whatever changes open calls other than through the writer.
CREATE PROCEDURE recount_lines() LANGUAGE sql AS $$
    DELETE FROM trunks;
    DELETE FROM lines;
    UPDATE buckets SET waiting = 0, running = 0 WHERE waiting > 0 OR running > 0;
    WITH counted AS (
        SELECT lane, priority,
               regexp_replace(lane, '("[^":]*/|#)[0-9a-f]{32}', '\1', 'g') AS trunk,
               count(*) FILTER (WHERE status = 'waiting') AS waiting,
               count(*) FILTER (WHERE status <> 'waiting') AS running,
               extract(epoch FROM min(queued_at) FILTER (WHERE status = 'waiting')) AS since
        FROM open_calls WHERE lane IS NOT NULL AND status IN ('waiting', 'running', 'holding')
        GROUP BY 1, 2
    ), by_trunk AS (
        INSERT INTO trunks
        SELECT trunk, priority, sum(waiting), sum(running) FROM counted GROUP BY 1, 2
    ), by_line AS (
        INSERT INTO lines SELECT lane, priority, trunk, waiting, 0, since, '', 0
        FROM counted WHERE waiting > 0 AND lane <> trunk
    )
    INSERT INTO buckets (name, rests_at, state, waiting, running)
    SELECT name, 0, '{}', sum(waiting), sum(running)
    FROM counted, jsonb_array_elements_text(lane::jsonb - 0) name GROUP BY 1
    ON CONFLICT (name) DO UPDATE SET waiting = excluded.waiting, running = excluded.running;
$$;
CALL recount_lines();
