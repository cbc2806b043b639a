"""Matching by words: which few tools suit a request, and what a task can be found by."""
