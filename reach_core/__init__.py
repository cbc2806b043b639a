"""The reach core: task state, permissions, limits, and every call to the outside world."""
