"""Metrics and spans, made from what a transaction has committed."""
