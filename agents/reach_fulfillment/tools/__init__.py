"""The shop's tools. They run in the core, over the `shop` schema of its database."""
