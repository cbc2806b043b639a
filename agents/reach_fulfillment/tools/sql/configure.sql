-- What the shop relies on, whatever the database's own defaults are.
SET application_name = 'reach shop';
SET default_transaction_isolation = 'read committed';
SET extra_float_digits = 1;
SET lock_timeout = 0;
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off';
