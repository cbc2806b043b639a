"""Whatever waits for a person, and what their decisions do."""
