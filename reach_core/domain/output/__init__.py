"""A task's output: what is kept of it, and what each reader has yet to see."""
