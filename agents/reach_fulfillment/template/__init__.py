"""The project files that `reach init --template fulfillment` copies."""
