"""One HTTP request under one deadline. A socket's own timeout starts again with every byte."""

import io
import socket
import ssl
import time
from http import HTTPStatus
from http.client import HTTP_PORT, HTTPS_PORT, HTTPConnection, HTTPResponse
from typing import Any

from urllib3.util import Url


class Exchange(HTTPConnection):
    def __init__(self, url: Url, tls: ssl.SSLContext, connect_by: float, finish_by: float) -> None:
        """Both times are on the monotonic clock."""
        self._tls = tls if url.scheme == "https" else None
        self._connect_by, self._finish_by = connect_by, finish_by
        self.default_port = HTTPS_PORT if self._tls else HTTP_PORT
        super().__init__(str(url.host).strip("[]"), url.port or self.default_port)

    def connect(self) -> None:
        self.sock = _dial(self.host, self.port, self._connect_by)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            self.sock.settimeout(_seconds_until(self._connect_by))
            self.sock = self._tls.wrap_socket(self.sock, server_hostname=self.host.rstrip("."))

    def send(self, data: Any) -> None:
        self.sock.settimeout(_seconds_until(self._finish_by))
        super().send(data)

    def final_answer(self) -> HTTPResponse:
        """Return its status and headers. The body is of no use, and might never end."""
        with HTTPResponse(self.sock) as response:
            response.fp.close()
            response.fp = io.BufferedReader(_Reader(self.sock, self._finish_by))
            response.begin()
            while response.status < HTTPStatus.OK:  # `begin` passes over a 100, but no other 1xx
                response.headers = None  # type: ignore[assignment]
                response.begin()
        return response


class _Reader(io.RawIOBase):
    def __init__(self, link: socket.socket, deadline: float) -> None:
        self._link, self._deadline = link, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._link.settimeout(_seconds_until(self._deadline))
        return self._link.recv_into(buffer)


def _dial(host: str, port: int, deadline: float) -> socket.socket:
    """The addresses share the time, so that a dead one leaves some for the next."""
    hosts = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    while True:
        share = _seconds_until(deadline) / len(hosts)
        try:
            return socket.create_connection((hosts.pop(0), port), share)
        except OSError:
            if not hosts:
                raise


def _seconds_until(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds
