"""Events over TCP. Beyond loopback, only to the clients whose keys are listed."""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import zmq

from recognd.settings import BadSetting, Settings
from recognd.system.keys import KEY_LENGTH, is_key, read_secret_key

ADDRESS = re.compile(r"tcp://(?P<host>\*|[\w.-]+|\[[0-9A-Fa-f:.]+\]):(?P<port>\d{1,5})", re.ASCII)
OPEN_TO_ALL = "every account on this device can read the events at {address}"


@dataclass(frozen=True)
class Endpoint:
    """Where to listen, and for whom. With no secret key, for anyone on this device."""

    host: str
    port: int
    secret_key: bytes | None = None
    allowed_keys: frozenset[str] = frozenset()

    @property
    def address(self) -> str:
        return f"tcp://{self.host}:{self.port}"

    def callback(self, domain: str, key: bytes) -> bool:
        """Answer pyzmq's authenticator: may the client with this public key connect?"""
        return key.decode() in self.allowed_keys


def endpoint_of(settings: Settings) -> Endpoint | None:
    """Check the `[network]` table, binding nothing."""
    network = settings.network
    if network.listen is None:
        return None
    address = ADDRESS.fullmatch(network.listen)
    if not address or not 0 < int(address["port"]) < 2**16:
        raise BadSetting("network.listen", "write tcp://ADDRESS:PORT, such as tcp://127.0.0.1:8738")
    host = "127.0.0.1" if address["host"] == "localhost" else address["host"]
    if not network.allowed_keys:
        if _is_loopback(host) and network.secret_key_file is None:
            return Endpoint(host, int(address["port"]))
        raise BadSetting(
            "network.allowed_keys",
            "listening beyond loopback, or with a secret key, needs CURVE and the clients' "
            "public keys; `recognd keys` makes them",
        )
    for number, key in enumerate(network.allowed_keys, 1):
        if not is_key(key):
            problem = f"key {number} is not the {KEY_LENGTH} characters that `recognd keys` prints"
            raise BadSetting("network.allowed_keys", problem)
    try:
        secret_key = read_secret_key(settings.server_key_file)
    except OSError as error:
        problem = f"{settings.server_key_file}: {error.strerror}; `recognd keys` makes it"
        raise BadSetting("network.secret_key_file", problem) from None
    return Endpoint(host, int(address["port"]), secret_key, frozenset(network.allowed_keys))


@contextmanager
def listening(socket: "zmq.Socket[bytes]", endpoint: Endpoint) -> Iterator[None]:
    """Bind a socket, and close it before its authenticator: without one, CURVE admits anyone."""
    with ExitStack() as stack:
        if endpoint.secret_key:
            from zmq.auth.thread import ThreadAuthenticator  # brings in asyncio

            authenticator = ThreadAuthenticator(socket.context)
            authenticator.configure_curve_callback(credentials_provider=endpoint)
            authenticator.start()
            stack.callback(authenticator.stop)
            socket.set(zmq.CURVE_SECRETKEY, endpoint.secret_key)
            socket.set(zmq.CURVE_SERVER, 1)
        stack.enter_context(socket)
        socket.set(zmq.IPV6, endpoint.host.startswith("["))
        try:
            socket.bind(endpoint.address)
        except zmq.ZMQError as error:
            problem = f"cannot listen at {endpoint.address}: {zmq.strerror(error.errno or 0)}"
            raise BadSetting("network.listen", problem) from None
        yield


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:  # `*`, or an interface's name
        return False
