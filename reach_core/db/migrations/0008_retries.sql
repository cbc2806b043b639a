ALTER TABLE tasks ADD retries json;  -- what it remembers of earlier passes: see domain/retries.py
