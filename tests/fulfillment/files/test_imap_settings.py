import pytest

from reach_agents import ToolError
from reach_fulfillment.connections.email import folders, imap, servers
from tests.support.mocks.imap import ImapServer
from tests.support.mocks.letters import letter


@pytest.fixture(scope="module")
async def server():
    async with ImapServer() as server:
        server.deliver(bytes(letter()))
        yield server


@pytest.fixture
def open_folder(server, monkeypatch):
    def open_folder(**env):
        for name, value in (server.env | env).items():
            monkeypatch.setenv(name, str(value))
        folder = folders.Folder()
        folder.close()
        return folder

    return open_folder


async def test_with_no_url_there_is_never_new_mail(monkeypatch):
    monkeypatch.delenv("IMAP_URL", raising=False)
    assert (await imap.check()).places == []


@pytest.mark.parametrize("scheme", ["imap", "imaps"])
def test_a_distant_servers_certificate_is_verified(server, open_folder, monkeypatch, scheme):
    monkeypatch.setattr(servers, "_LOOPBACK", ())
    url = f"{scheme}://127.0.0.1:{server.tls_port if scheme == 'imaps' else server.port}/Orders"
    with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
        open_folder(IMAP_URL=url)
    assert open_folder(IMAP_URL=url, SSL_CERT_FILE=server.authority).newest == 1


def test_a_wrong_setting_is_named_and_the_password_is_not(server, open_folder):
    for env, said in [
        ({"IMAP_PASSWORD": "wrong-secret"}, "check IMAP_USERNAME and IMAP_PASSWORD"),
        ({"IMAP_URL": f"imap://127.0.0.1:{server.port}/Nowhere"}, "Nowhere"),
        ({"IMAP_URL": f"imap://shop:wrong-secret@127.0.0.1:{server.port}"}, "login in IMAP_USER"),
        ({"IMAP_USERNAME": ""}, "give the core IMAP_USERNAME"),
    ]:
        with pytest.raises(ToolError, match=said) as caught:
            open_folder(**env)
        assert "wrong-secret" not in str(caught.value)
