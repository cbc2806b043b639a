"""Servers of the test's own, with certificates of its own."""

import os
from urllib.parse import urlsplit

import asyncpg
import pytest
import trustme

from reach_agents import Client, ReachError
from reach_bus.management import Management, usual_url
from reach_bus.topology import Broker
from reach_coordinator.local.rabbitmq import RabbitMQ
from reach_coordinator.local.services import Services
from reach_coordinator.testing import Stack
from reach_coordinator.testing.stack import Servers
from reach_runtime.postgres import connect_postgres
from tests.support.operations import files, free_port, reach
from tests.support.receiver import Receiver

pytestmark = pytest.mark.slow


class Secured:
    def __init__(self, folder):
        self.folder, self.plain = folder, Services(folder)
        self.ports = {"amqps": free_port(), "https": free_port()}
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "right.pem")
        trustme.CA().cert_pem.write_to_path(folder / "wrong.pem")
        self.identity = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        self.identity.write_to_path(folder / "server.pem")

    def broker_settings(self):
        return "".join(
            f"{prefix}.{name} = {self.folder / 'server.pem'}\n"
            for prefix in ("ssl_options", "management.ssl")
            for name in ("certfile", "keyfile")
        ) + (
            f"listeners.ssl.1 = 127.0.0.1:{self.ports['amqps']}\n"
            "ssl_options.verify = verify_none\nssl_options.fail_if_no_peer_cert = false\n"
            f"management.ssl.ip = 127.0.0.1\nmanagement.ssl.port = {self.ports['https']}\n"
        )

    async def secure_postgres(self):
        data = self.folder / ".reach/postgres"
        for name in ("server.crt", "server.key"):
            self.identity.write_to_path(data / name)
            (data / name).chmod(0o600)
            os.chown(data / name, data.stat().st_uid, -1)
        connection = await asyncpg.connect(self.plain.database_url)
        await connection.execute("ALTER SYSTEM SET ssl = on")
        await connection.close()
        await self.plain.postgres.stop()
        await self.plain.postgres.start()

    def trusting(self, authority, host="127.0.0.1"):
        file = self.folder / f"{authority}.pem"

        def moved(url, scheme):
            parts = urlsplit(url)
            netloc = f"{parts.username}:{parts.password}@{host}:{self.ports[scheme]}"
            return parts._replace(scheme=scheme, netloc=netloc).geturl()

        database = self.plain.database_url.replace("127.0.0.1", host)
        return Servers(
            f"{database}?sslmode=verify-full&sslrootcert={file}",
            f"{moved(self.plain.amqp_url, 'amqps')}?cafile={file}",
            moved(self.plain.management_url, "https"),
        )


@pytest.fixture(scope="module")
async def secured(tmp_path_factory):
    secured, usual = Secured(tmp_path_factory.mktemp("tls")), RabbitMQ._configuration
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RabbitMQ, "_configuration", lambda it: usual(it) + secured.broker_settings())
        await secured.plain.start()
    try:
        await secured.secure_postgres()
        yield secured
    finally:
        await secured.plain.stop()


async def test_a_task_runs_with_every_connection_encrypted(secured, tmp_path):
    servers = secured.trusting("right")
    # Only the test's own clearing up uses the plain port.
    cleaner = servers._replace(management_url=secured.plain.management_url)
    env = {"REACH_MANAGEMENT_URL": servers.management_url}
    async with (
        Receiver() as outside,
        Stack(cleaner, tmp_path, files(outside.url), env=env) as stack,
    ):
        assert (await stack.run("job")).state == "done"
        assert (await stack.url_of("worker")).startswith("amqps://")
        assert await stack.sql(
            "SELECT FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) "
            "WHERE application_name = 'reach-core' HAVING bool_and(ssl)"
        )


async def test_channel_binding_is_met_only_by_a_trusted_certificate(secured, monkeypatch):
    url = f"{secured.plain.database_url}?sslmode=require&channel_binding=require"
    monkeypatch.setenv("SSL_CERT_FILE", str(secured.folder / "right.pem"))
    await (await connect_postgres(url)).close()
    monkeypatch.setenv("SSL_CERT_FILE", str(secured.folder / "wrong.pem"))
    with pytest.raises(OSError, match="sslrootcert=FILE, since channel_binding"):
        await connect_postgres(url)


@pytest.mark.parametrize(("authority", "host"), [("wrong", "127.0.0.1"), ("right", "localhost")])
async def test_another_authority_or_name_is_refused_on_every_connection(secured, authority, host):
    servers = secured.trusting(authority, host)

    migrated = await reach("migrate", env={"REACH_DATABASE_URL": servers.database_url})
    assert migrated.code == 1
    assert "CERTIFICATE_VERIFY_FAILED" in migrated.err

    async with Client(servers.amqp_url, patience=2) as client:
        with pytest.raises(ReachError, match="CERTIFICATE_VERIFY_FAILED"):
            await client.whoami()

    async with Management(Broker(servers.amqp_url), servers.management_url) as api:
        with pytest.raises(ReachError, match="CERTIFICATE_VERIFY_FAILED"):
            await api.send("GET", "users")


def test_with_amqps_the_password_never_goes_to_a_plain_management_port():
    assert usual_url(Broker("amqps://a:b@broker/v")) == "https://broker:15671"


def test_a_missing_authority_file_is_named(tmp_path):
    with pytest.raises(ReachError, match=r"absent\.pem"):
        Broker(f"amqps://a:b@broker/v?cafile={tmp_path}/absent.pem").trust()
