"""The same work as ours, on other systems. Each script prints a JSON line for each system."""
