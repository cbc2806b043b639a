-- For a core: what ails each of its tools that is in trouble.
ALTER TABLE processes ADD troubles jsonb;
