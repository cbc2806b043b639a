"""An agent's process: the replica, and one run of a step."""
