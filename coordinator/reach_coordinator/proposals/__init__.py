"""Typical queries for tools, proposed for a person to accept."""
