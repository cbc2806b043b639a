from reach_coordinator.testing import Stack, eventually

__all__ = ["Stack", "eventually"]
