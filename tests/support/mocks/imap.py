"""A real IMAP server on loopback: Debian's Dovecot, with a configuration and mail of its own."""

import asyncio
import grp
import os
import pwd
import shutil
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

import trustme
from imapclient import IMAPClient

from reach_coordinator.testing import eventually

_CONFIG = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{home}/server.pem
ssl_key = <{home}/server.pem
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{home}/mail
mail_fsync = never
passdb {{
  driver = static
  args = password=mail-password
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={home}/mail
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


def _free_ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return one.getsockname()[1], two.getsockname()[1]


class ImapServer:
    """`authority` is the file of the only authority that vouches for its certificate."""

    async def __aenter__(self):
        program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "these tests need Dovecot: apt-get install dovecot-imapd"
        # It will not read mail as root, and no other user can enter pytest's folders.
        user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        self.home = home = Path(tempfile.mkdtemp(prefix="imap"))
        (home / "mail").mkdir()
        for folder in (home, home / "mail"):
            os.chown(folder, user.pw_uid, user.pw_gid)
        self.authority, issuer = home / "authority.pem", trustme.CA()
        issuer.cert_pem.write_to_path(self.authority)
        certificate = issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        certificate.write_to_path(home / "server.pem")
        self.port, self.tls_port = _free_ports()
        names = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name}
        (home / "config").write_text(_CONFIG.format(**vars(self), **names))
        self._process = await asyncio.create_subprocess_exec(program, "-F", "-c", home / "config")
        self.env = {
            "IMAP_URL": f"imap://127.0.0.1:{self.port}/Orders",
            "IMAP_USERNAME": "shop",
            "IMAP_PASSWORD": "mail-password",
        }
        try:
            await eventually(self._listens)
            with self.client(folder="INBOX") as client:
                client.create_folder("Orders")
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_):
        if self._process.returncode is None:
            self._process.terminate()
        await self._process.wait()
        shutil.rmtree(self.home, ignore_errors=True)

    @contextmanager
    def client(self, folder="Orders"):
        """As a person's mail program is."""
        with IMAPClient("127.0.0.1", self.port, ssl=False, timeout=30) as client:
            client.login("shop", "mail-password")
            client.select_folder(folder)
            yield client

    def deliver(self, *mails, **options):
        with self.client() as client:
            for mail in mails:
                client.append("Orders", mail, **options)

    def rebuild(self, *more):
        """As a move to another server does: the same mail, with other UIDs and arrival times."""
        with self.client() as client:
            mails = client.fetch(client.search(), ["BODY.PEEK[]"]).values()
            client.create_folder("New")
            for mail in (*more, *reversed([each[b"BODY[]"] for each in mails])):
                client.append("New", mail)
            client.select_folder("INBOX")
            client.delete_folder("Orders")
            client.rename_folder("New", "Orders")

    def _listens(self):
        assert self._process.returncode is None, "Dovecot did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
