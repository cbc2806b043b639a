"""Routing: which few of the tools that a caller may use suit a request."""
