"""`python -m reach_coordinator.api HOST PORT`, logged in through REACH_AMQP_URL."""

import sys

from reach_agents.project import broker_url
from reach_coordinator.api.serving import serve

serve(broker_url(), sys.argv[1], int(sys.argv[2]))
