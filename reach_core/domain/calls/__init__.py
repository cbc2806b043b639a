"""Calls to tools, from the request to the stored outcome."""
