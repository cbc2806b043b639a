"""Changes to tasks and calls, gathered into transactions: lock, load, decide, save."""
