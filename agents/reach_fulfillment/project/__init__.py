"""Changes to a project's `reach.toml`."""
