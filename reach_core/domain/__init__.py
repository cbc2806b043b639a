"""Rows, rules and every decision over them. No I/O: `store` loads and saves."""
