"""Changing the rules while everything runs."""
