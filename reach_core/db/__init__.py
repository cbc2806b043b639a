"""PostgreSQL: connections, notifications and migrations."""
