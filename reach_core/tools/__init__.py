"""The catalog of tools."""
