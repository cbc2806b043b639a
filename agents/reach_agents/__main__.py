import sys

from reach_runtime.startup import import_quickly


def run(target: str) -> None:
    import_quickly()
    from reach_agents.runtime.own_env import restart_with_env
    from reach_agents.runtime.process import main
    from reach_contracts.errors import ReachError

    try:
        restart_with_env()
        main(target)
    except ReachError as error:
        sys.exit(f"error: {error.message}")


run(sys.argv[1])
