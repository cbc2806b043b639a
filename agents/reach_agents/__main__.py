import sys

from reach_agents.runtime.process import main
from reach_contracts.errors import ReachError

try:
    main(sys.argv[1])
except ReachError as error:
    sys.exit(f"error: {error.message}")
