import sys

from reach_runtime.startup import import_quickly


def run() -> None:
    import_quickly()
    from reach_contracts.errors import ReachError
    from reach_core.app import main

    try:
        main()
    except ReachError as error:
        sys.exit(f"error: {error.message}")


run()
