"""The writer's transaction: lock, load, decide, save, hand out."""
