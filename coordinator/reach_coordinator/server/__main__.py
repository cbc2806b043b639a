"""`python -m reach_coordinator.server HOST PORT`, logged in through REACH_AMQP_URL."""

import sys

from reach_runtime.startup import import_quickly


def main() -> None:
    import_quickly()
    from reach_agents.project import broker_url
    from reach_coordinator.server.listener import serve

    serve(broker_url(), sys.argv[1], int(sys.argv[2]))


main()
