"""The three agents. Each is a process of its own, and acts only through tools."""
