"""Tasks and their steps."""
