-- A task's adopted writes are found without passing over those that were undone.
-- The expression differs from that of `calls_amended`, so that each query has one index to choose.
CREATE INDEX calls_adopted ON calls (('' || task_id)) WHERE adopted;
