import sys

from reach_agents.runtime.own_env import restart_with_env
from reach_agents.runtime.process import main
from reach_contracts.errors import ReachError

try:
    restart_with_env()
    main(sys.argv[1])
except ReachError as error:
    sys.exit(f"error: {error.message}")
