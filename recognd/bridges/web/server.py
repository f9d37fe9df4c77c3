"""Listening for browsers and programs."""

import asyncio
import errno
import logging
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from recognd.access.login import Login
from recognd.access.tokens import Tokens
from recognd.bridges.web.app import create_app
from recognd.bridges.web.bodies import HangUp
from recognd.bridges.web.guard import Guard
from recognd.bridges.web.services import Services
from recognd.protocol.errors import RecogndError
from recognd.settings import Settings, Web

log = logging.getLogger(__name__)

EVERY_INTERFACE = ("0.0.0.0", "::")
SECONDS_FOR_HEADERS = 10.0


class _Connection(H11Protocol):
    """uvicorn would wait for ever for a request's headers."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()

    def on_response_complete(self) -> None:
        self._expect_request()
        super().on_response_complete()

    def _expect_request(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(SECONDS_FOR_HEADERS, self._close_if_still, self.cycle)

    def _close_if_still(self, cycle: object) -> None:
        if self.cycle is cycle:
            self.transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        super().connection_lost(exc)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RecogndError(
                f"port {port} is in use; choose another with --port, "
                "or get a link to a running console with --link"
            ) from None
        reason = str(error).partition(" (while")[0]
        raise RecogndError(f"cannot listen on {host}, port {port}: {reason}") from None
    # asyncio sets this only on sockets of its own making; without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(web: Web, port: int) -> str:
    host = _names(web)[0]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def serve(
    listener: socket.socket, config_file: Path | None, settings: Settings, login: Login
) -> None:
    if not ip_address(listener.getsockname()[0]).is_loopback:
        log.warning("listening beyond this device, unencrypted; see docs/web.md for safer ways")
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # the caller is told instead
    services = Services(config_file, settings, login, Tokens(settings.state_dir))

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            services.feed.close()  # streams of events would never end by themselves
            await super().shutdown(sockets)

    config = uvicorn.Config(
        HangUp(Guard(create_app(services), _names(settings.web))),
        http=_Connection,
        ws="none",
        log_config=None,
        access_log=False,  # queries hold names
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    with suppress(KeyboardInterrupt):
        Server(config).run([listener])


def _names(web: Web) -> list[str]:
    """Return what a browser may call the console, the likeliest first."""
    if web.host not in EVERY_INTERFACE:
        return [web.host, *web.allowed_hosts]
    own = socket.gethostname()
    return [*web.allowed_hosts, own, f"{own}.local"]
