"""PostgreSQL URLs in the forms that hosts and frameworks give."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from reach_core.db.pool import AD_HOC, open_pool
from reach_runtime.postgres import address_of, connect_postgres, connection_arguments, user_of


@pytest.mark.parametrize(
    ("scheme", "query"),
    [
        ("postgres", "connect_timeout=10&channel_binding=prefer&gssencmode=disable&sslsni=1"),
        ("postgresql", "keepalives=1&keepalives_idle=30&tcp_user_timeout=9&client_encoding=auto"),
        ("postgresql", "schema=public&connection_limit=5&pool_timeout=2&supa=base-pooler.x&"),
        ("postgresql+asyncpg", "ssl=prefer&prepared_statement_cache_size=0"),
        ("jdbc:postgresql", "currentSchema=other"),
    ],
)
async def test_a_core_connects(services, scheme, query):
    url = f"{scheme}://{services.database_url.partition('://')[2]}?{query}"
    async with await open_pool(url, 1, AD_HOC) as pool:
        assert await pool.fetchval("SHOW search_path") == "reach"
        assert await pool.fetchval("SELECT current_user") == user_of(url)


async def test_parameters_overrule_the_urls_parts_and_settings_reach_the_server(services):
    real = urlsplit(services.database_url)
    connection = await connect_postgres(
        f"postgresql://nobody:wrong@localhost:{real.port}/none?hostaddr={real.hostname}"
        f"&user={real.username}&password={real.password}&dbname={real.path[1:]}"
        "&schema=Shop&options=-c%20work_mem%3D5MB&pgbouncer=true",
        session=False,
    )
    try:
        assert await connection.fetchval("SHOW search_path") == '"Shop"'
        assert await connection.fetchval("SHOW work_mem") == "5MB"
    finally:
        await connection.close()


@pytest.mark.parametrize(
    ("query", "mode"),
    [
        ("sslmode=require", "require"),
        ("ssl=true", "require"),
        ("requiressl=1&sslmode=prefer", "require"),
        ("sslmode=no-verify", "require"),
        ("sslmode=require&channel_binding=require", "verify-full"),
        ("sslmode=require&sslaccept=strict", "verify-full"),
        ("sslrootcert=system", "verify-full"),
    ],
)
def test_the_strictest_demand_stands(query, mode, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", __file__)
    dsn = connection_arguments(f"postgres://me@azure:pw@db/x?{query}", session=True)["dsn"]
    assert dsn.startswith("postgresql://me%40azure:pw@db/x?")
    assert dict(parse_qsl(urlsplit(dsn).query))["sslmode"] == mode


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("postgres://u:hunter2@db/x?gssencmode=require", "cannot honour this gssencmode"),
        ("postgres://u:hunter2@db/x?require_auth=scram-sha-256", "cannot honour"),
        ("postgres://db/x?password=hunter2&sslmode=disable&channel_binding=require", "TLS off"),
        ("postgres://u:hunter2@db/x?channel_binding=required", "must be one of"),
        ("postgres://u:hunter2@db/x?connect_timeout=soon", "whole number"),
        ("postgres://u:hunter2@ep-a-pooler.us-east-2.aws.neon.tech/x", "direct"),
        ("postgres://u:hunter2@aws-0-eu.pooler.supabase.com:6543/x", "direct"),
        ("postgres://u:hunter2/a@db/x", "percent-encode"),
        ("host=db password=hunter2", "give a URL"),
    ],
)
def test_what_cannot_be_honoured_is_refused_without_the_password(url, problem):
    with pytest.raises(ValueError, match=problem) as raised:
        connection_arguments(url, session=True)
    assert "hunter2" not in f"{raised.value} {address_of(url)}"


@pytest.mark.parametrize("name", ["sslmdoe", "poolSize"])
async def test_an_unknown_parameter_is_named_with_a_remedy(services, name):
    with pytest.raises(ValueError, match=f"{name!r}.*correct or remove it") as raised:
        await connect_postgres(f"{services.database_url}?work_mem=5MB&{name}=hunter2")
    assert "hunter2" not in str(raised.value)
