"""What people hand in, at a shell or in a browser: typed JSON, and files of tasks."""
