"""What agents, clients and the core say to each other. Models only; no I/O."""
