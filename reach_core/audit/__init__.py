"""The record of every call, denial and decision."""
