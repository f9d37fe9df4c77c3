"""Databases as hosts provide them: behind a pooler, with no superuser, and with password rules."""

import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from recognd.cli.commands.fleet import fleet
from recognd.demo.postgres import ACCOUNT
from recognd.fleet.server import Server
from recognd.protocol.errors import Unavailable
from recognd.settings import Fleet
from tests.bridges.mqtt.mosquitto import free_port
from tests.fleet.devices import PASSWORD, Database
from tests.support import program, wait_for


@contextmanager
def pooled(database, role, mode):
    """Yield the options by which a role comes in through PgBouncer."""
    cluster, port = database.cluster, free_port()
    database.grant(role)
    config, users = cluster.folder / "pgbouncer.ini", cluster.folder / "users"
    users.write_text(f'"{role}" "{PASSWORD}"\n')
    config.write_text(
        f"[databases]\n* = host=127.0.0.1 port={cluster.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {users}\npool_mode = {mode}\n"
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program("pgbouncer"), config], user=ACCOUNT) as pooler:
        try:
            wait_for(listens)
            yield Fleet(
                url=f"postgresql://{role}@127.0.0.1:{port}/{database.name}", password=PASSWORD
            )
        finally:
            pooler.kill()


def is_idle_without_queries(device, database):
    def latest_query():
        backends = "SELECT max(query_start) FROM pg_stat_activity WHERE usename = %s"
        return database.query(backends, device.name)

    before, until = latest_query(), time.monotonic() + 2.5
    while time.monotonic() < until:
        assert not device.bridge.is_due()
        time.sleep(0.1)
    return latest_query() == before


@pytest.mark.parametrize("mode", ["transaction", "session", "direct"])
def test_a_forget_does_not_wait_for_the_check_in(front, new_device, database, mode):
    front.enroll("Ann")
    front.sync()
    with pooled(database, mode, mode.replace("direct", "session")) as options:
        back = new_device(mode, database.grant(mode) if mode == "direct" else options).sync()
        assert back.names() == ["Ann"]
        assert is_idle_without_queries(back, database) == (mode != "transaction")
        front.control.forget("Ann")
        front.sync()
        wait_for(back.bridge.is_due, 15)
        assert back.sync().names() == []


def administer(*arguments):
    return CliRunner().invoke(fleet, arguments, catch_exceptions=False)


def test_an_owner_who_can_only_create_roles_grants_and_revokes(cluster):
    database = Database(cluster)
    database.query("CREATE ROLE tenant LOGIN CREATEROLE PASSWORD 'secret'")
    database.query(f"ALTER DATABASE {database.name} OWNER TO tenant")
    run = "--run", cluster.url("tenant:secret", database.name)
    memberships = "SELECT * FROM pg_auth_members WHERE member = 'tenant'::regrole"
    for access in ([], ["--read-only"]):
        password = administer("grant", "lobby", *access, *run).stdout.strip()
        options = Fleet(url=cluster.url("lobby", database.name), password=password)
        with Server(options) as lobby:
            lobby.devices()
            before = database.query(memberships)
            administer("revoke", "lobby", *run)
            wait_for(
                lambda: not database.query("SELECT FROM pg_stat_activity WHERE usename = 'lobby'")
            )
        assert database.query(memberships) == before
        with pytest.raises(Unavailable, match="authentication failed"):
            Server(options)


def test_a_host_that_takes_no_hashed_password(database, monkeypatch):
    def run(server, statement, real=Server.run):
        """Stands in for an extension that judges each new password."""
        refusal = "DO $$ BEGIN RAISE 'password type is not a plain text'; END $$"
        real(server, refusal if "PASSWORD 'SCRAM" in statement else statement)

    monkeypatch.setattr(Server, "run", run)
    grant = "grant", "picky", "--run", database.admin.url
    with pytest.raises(Unavailable, match=r"not a plain text.*--plain-password"):
        administer(*grant)
    password = administer(*grant, "--plain-password").stdout.strip()
    with Server(Fleet(url=database.cluster.url("picky", database.name), password=password)) as own:
        own.devices()
    assert "--plain-password" in administer("grant", "picky").stderr
