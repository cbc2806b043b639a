"""Python tools, which run in processes of their own and never in the core's.

In the core, `connector` gives each call to a `process`. The `nursery` forks those, and a `host`
runs in each.
"""
