"""Replaying waiting steps on the code that is on disk, with no effect."""
