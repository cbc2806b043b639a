"""The seed of a random test: new for each run, unless SEED names the one to repeat."""

import os
import secrets


def first_seed():
    return int(os.environ.get("SEED") or secrets.randbelow(10**9))
