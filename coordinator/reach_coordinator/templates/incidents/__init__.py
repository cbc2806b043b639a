"""The project files that `reach init --template incidents` copies."""
