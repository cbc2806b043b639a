import sys

from reach_runtime.startup import import_quickly


def run() -> None:
    import_quickly()
    from reach_contracts.errors import ReachError
    from reach_core.app import main

    if sys.argv[1:] == ["--when-stdin-closes"]:  # the local stack's servers may still be starting
        sys.stdin.read()
    try:
        main()
    except ReachError as error:
        sys.exit(f"error: {error.message}")


run()
