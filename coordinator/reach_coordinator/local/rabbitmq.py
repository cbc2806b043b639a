"""A project's own RabbitMQ server."""

import os
import shutil
from pathlib import Path

from reach_coordinator.local.access import HOST, USER, VHOST, Access
from reach_coordinator.local.listeners import Listener, listens, serves
from reach_runtime.state_folder import StateFolder, write_private

# Erlang is started directly, as `rabbitmq-server` would: that script fails in a folder with a
# space in its name, and leaves a shell between us and the broker.
_ERLANG_ARGUMENTS = (
    "-noinput -s rabbit boot -boot start_sasl -syslog logger [] -syslog syslog_error_logger false "
    "-kernel prevent_overlapping_partitions false -kernel inet_dist_use_interface {127,0,0,1} "
    "+W w +B i +fnu +pc unicode +sbwt none +sbwtdcpu none +sbwtdio none"
)


class PortMapper(Listener):
    """Erlang's epmd. Left to the broker, it would be a shared daemon that nobody stops."""

    listeners = ("epmd",)

    def __init__(self, state: StateFolder, servers: Path, access: Access) -> None:
        super().__init__(state, "epmd", access)
        self._command = [str(servers / "bin/epmd"), "-address", HOST, "-port"]

    async def _launch(self) -> None:
        await self._spawn([*self._command, str(self._access.ports["epmd"])], {}, self.state.path)

    async def _answers(self) -> bool:
        return await listens(self._access.ports["epmd"])


class RabbitMQ(Listener):
    """With no data, it makes the user and the vhost as it starts."""

    listeners = ("amqp", "management", "distribution")

    def __init__(self, state: StateFolder, servers: Path, access: Access) -> None:
        super().__init__(state, "rabbitmq", access)
        self._servers = servers
        self._home = state.path / "rabbitmq"
        self._port_mapper = PortMapper(state, servers, access)

    async def _launch(self) -> None:
        self._home.mkdir(exist_ok=True)
        write_private(self._home / "rabbitmq.conf", self._configuration())
        write_private(self._home / "enabled_plugins", "[rabbitmq_management].\n")
        await self._port_mapper.start()
        command = [str(self._servers / "lib/erlang/bin/erl"), *_ERLANG_ARGUMENTS.split()]
        await self._spawn(command, self._environment(), self._home)

    async def wipe(self) -> None:
        """Kill it and delete all its data. It stays down until `start`."""
        await self.kill()
        shutil.rmtree(self._home)

    async def _end(self, grace: float) -> None:
        await super()._end(grace)
        await self._port_mapper.kill()

    async def _answers(self) -> bool:
        check = f"api/health/checks/port-listener/{self._access.ports['amqp']}"
        return await serves(f"{self._access.management_url}/{check}", timeout=5)

    def _configuration(self) -> str:
        settings = {
            "listeners.tcp.1": f"{HOST}:{self._access.ports['amqp']}",
            "management.tcp.ip": HOST,
            "management.tcp.port": self._access.ports["management"],
            "management_agent.disable_metrics_collector": "true",
            "default_user": USER,
            "default_pass": f"'{self._access.broker_password}'",
            "default_vhost": VHOST,
            "log.console": "true",
            "log.console.level": "warning",
            "log.console.use_colors": "off",
            "log.file": "false",
        }
        return "".join(f"{key} = {value}\n" for key, value in settings.items())

    def _environment(self) -> dict[str, str]:
        """Built from nothing, so that no setting of another RabbitMQ on this machine applies."""
        rabbitmq = self._servers / "lib/rabbitmq"
        files = {
            "HOME": self._home,
            "ERL_LIBS": rabbitmq / "plugins",
            "RABBITMQ_HOME": rabbitmq,
            "RABBITMQ_PLUGINS_DIR": rabbitmq / "plugins",
            "RABBITMQ_CONFIG_FILE": self._home / "rabbitmq.conf",
            "RABBITMQ_CONFIG_FILES": self._home / "conf.d",
            "RABBITMQ_ADVANCED_CONFIG_FILE": self._home / "advanced.config",
            "RABBITMQ_CONF_ENV_FILE": self._home / "rabbitmq-env.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self._home / "enabled_plugins",
            "RABBITMQ_LOG_BASE": self._home,
        }
        return {name: str(path) for name, path in files.items()} | {
            "PATH": f"{self._servers / 'bin'}:{os.environ.get('PATH', os.defpath)}",
            "TZ": "UTC",
            "ERL_FLAGS": "-start_epmd false",
            "ERL_EPMD_PORT": str(self._access.ports["epmd"]),
            "ERL_CRASH_DUMP_SECONDS": "0",
            # Relative: the broker puts it in a shell command, where a quote would hang it.
            "RABBITMQ_MNESIA_BASE": "data",
            "RABBITMQ_NODENAME": "reach@localhost",
            "RABBITMQ_DIST_PORT": str(self._access.ports["distribution"]),
        }
