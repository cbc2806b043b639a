"""Every request that a client can make, as a method."""

from reach_agents.requests.governance import GovernanceRequests
from reach_agents.requests.installation import InstallationRequests
from reach_agents.requests.output import OutputRequests
from reach_agents.requests.tasks import TaskRequests


class Requests(TaskRequests, OutputRequests, GovernanceRequests, InstallationRequests):
    """`Client` adds what is made of several of them."""
