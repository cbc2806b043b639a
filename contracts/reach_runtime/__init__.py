"""What our processes run on: signals, logs, traces, secrets, SQL files and a tool's context."""
