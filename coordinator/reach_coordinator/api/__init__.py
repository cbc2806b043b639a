"""The HTTP API, and what the console and gateways share with it."""
