"""Runs of test tasks that are steered and checked: scenarios, and replays of real tasks."""
