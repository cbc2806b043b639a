"""Reads. Nothing here changes a task."""
