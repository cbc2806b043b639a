"""Work that no request waits on: what the clock starts, and calls that were admitted."""
