"""The core's decisions under seeded random histories: see docs/background/guarantees.md.

Handlers, targets and names do not change after a backup. A task that a restore has hit in a way
that the guarantees do not cover need only end, with every request permitted.
"""
