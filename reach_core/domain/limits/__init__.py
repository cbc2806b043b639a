"""Shared limits: who may call now."""
