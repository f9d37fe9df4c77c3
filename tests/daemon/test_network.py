import socket

import msgpack
import pytest
import zmq

from recognd.client import Keys, Subscriber
from recognd.daemon.network import endpoint_of
from recognd.protocol.errors import RecogndError
from recognd.settings.file import load_settings
from tests.support import PATIENCE

SOME_KEY = zmq.curve_keypair()[0].decode()


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


def endpoint(home, keys):
    home.configure(f"[network]\n{keys}")
    return endpoint_of(load_settings(home.config))


def is_admitted(address, server_key=None, secret_key=None):
    """Go by the handshake's outcome, so that a refusal needs no waiting."""
    with zmq.Context.instance().socket(zmq.SUB) as client:
        client.linger = 0
        if server_key:
            client.curve_serverkey, client.curve_secretkey = server_key, secret_key
            client.curve_publickey = zmq.curve_public(secret_key)
        client.subscribe("")
        with client.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hang_up:
            client.connect(address)
            ready, _, _ = zmq.select([client, hang_up], [], [], PATIENCE)
            client.disable_monitor()
        assert ready
        return client in ready and msgpack.unpackb(client.recv_multipart()[1])["v"] == 1


def test_plain_loopback_works_when_asked_for_and_warns(home, address):
    home.configure(f'[network]\nlisten = "{address}"')
    daemon = home.start()
    assert is_admitted(address)
    assert "every account on this device" in daemon.log.read_text()
    home.run("config", "check")  # though the daemon holds the port


def test_only_listed_keys_are_admitted(home, address):
    server_key = home.run("keys").stdout.strip()
    client_key = home.run("keys", home.folder / "client.key").stdout.strip()
    secret_key = (home.folder / "client.key").read_text().strip()
    home.configure(f'[network]\nlisten = "{address}"\nallowed_keys = ["{client_key}"]')
    daemon = home.start()
    with Subscriber(address, keys=Keys(server_key, secret_key)) as subscriber:
        assert subscriber.receive(PATIENCE).boot == home.control.status()["boot"]
    assert is_admitted(address, server_key.encode(), secret_key.encode())
    assert not is_admitted(address, server_key.encode(), zmq.curve_keypair()[1])
    assert not is_admitted(address)
    home.listen().until("heartbeat")  # the Unix socket needs no key
    daemon.terminate()
    assert daemon.wait(PATIENCE) == 0


def test_keys_are_private_and_never_replaced(home):
    path = home.folder / "client.key"
    assert home.run("keys", path).stdout == home.run("keys", path).stdout
    assert path.stat().st_mode & 0o777 == 0o600
    before = home.config.read_text()
    assert "does not hold a key" in home.run("keys", home.config, status=1).stderr
    assert home.config.read_text() == before


def test_the_daemon_refuses_to_go_beyond_loopback_without_keys(home):
    home.configure('[network]\nlisten = "tcp://0.0.0.0:8738"')
    assert "needs CURVE" in home.run("run", status=1).stderr
    assert not home.runtime_dir.exists()


@pytest.mark.parametrize(
    "host", ["*", "0.0.0.0", "[::]", "192.0.2.1", "eth0", "127.0.0.1.example", "[::ffff:192.0.2.1]"]
)
def test_anything_but_loopback_needs_keys(home, host):
    with pytest.raises(RecogndError, match="needs CURVE"):
        endpoint(home, f'listen = "tcp://{host}:8738"')


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "[::1]", "localhost"])
def test_loopback_needs_none(home, host):
    assert endpoint(home, f'listen = "tcp://{host}:8738"').secret_key is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('listen = "127.0.0.1:8738"', "write tcp://ADDRESS:PORT"),
        ('listen = "tcp://127.0.0.1:70000"', "write tcp://ADDRESS:PORT"),
        ('listen = "tcp://127.0.0.1;0.0.0.0:8738"', "write tcp://ADDRESS:PORT"),
        ('listen = "tcp://127.0.0.1:8738"\nsecret_key_file = "k"', "needs CURVE"),
        ('listen = "tcp://127.0.0.1:8738"\nallowed_keys = ["*"]', "key 1 is not"),
        (f'listen = "tcp://127.0.0.1:8738"\nallowed_keys = ["{"#" * 40}"]', "key 1 is not"),
        (f'listen = "tcp://127.0.0.1:8738"\nallowed_keys = ["{SOME_KEY}"]', "keys` makes it"),
    ],
    ids=range(7),
)
def test_half_made_settings_are_refused(home, keys, message):
    with pytest.raises(RecogndError, match=message):
        endpoint(home, keys)


def test_a_secret_key_that_everyone_can_read_is_refused(home):
    home.run("keys")
    (home.state_dir / "server.key").chmod(0o644)
    with pytest.raises(RecogndError, match="open to every account"):
        endpoint(home, f'listen = "tcp://127.0.0.1:8738"\nallowed_keys = ["{SOME_KEY}"]')


@pytest.mark.parametrize(
    "table", ['[network]\nlisten = "tcp://127.0.0.1:%d"', "[metrics]\nport=%d"]
)
def test_a_port_that_is_taken_is_named(home, table):
    with socket.create_server(("127.0.0.1", 0)) as server:
        home.configure(table % server.getsockname()[1])
        for command in (["run"], ["config", "check"]):
            assert "already in use" in home.run(*command, status=1).stderr
