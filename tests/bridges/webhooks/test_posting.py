"""Single attempts, at receivers that answer slowly, at length or never."""

import base64
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler
from itertools import chain, repeat

import pytest

from recognd.bridges.webhooks.outbox import Delivery
from recognd.bridges.webhooks.posting import Failure, Poster
from recognd.settings import Webhook
from tests.bridges.webhooks.test_webhooks import SECRET, identity
from tests.capture.servers import serving
from tests.support import wait_for

DONE = b"HTTP/1.1 204 No Content\r\n\r\n"


def receiver(pieces, certificate=None, heard=None):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            if heard is not None:
                heard.update(self.headers)
            for piece in pieces:
                self.wfile.write(piece)
                time.sleep(0.02)

    return serving(Handler, certificate)


def post(url, **options):
    return Poster(Webhook(url=url, secret=SECRET, **options)).post(Delivery(identity(), 0), 60)


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(
    ("start", "again"),
    [
        (b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
        (b"", b"HTTP/1.1 102 Processing\r\n\r\n"),
        (b"HTTP/1.1 200 OK\r\nx-drip: ", b"x"),
    ],
    ids=["100", "102", "a dripping header"],
)
def test_the_timeout_covers_the_whole_answer(certificates, scheme, start, again):
    pieces = chain([start], repeat(again, 500), [b"\r\n\r\n"])
    secure = scheme == "https"
    with receiver(pieces, certificates / "signed.crt" if secure else None) as address:
        threads, ca_file = set(threading.enumerate()), certificates / "authority.crt"
        failure = post(f"{scheme}://{address}", timeout=0.5, ca_file=ca_file if secure else None)
        assert failure == Failure("no answer in time")
        wait_for(lambda: set(threading.enumerate()) <= threads)
    assert next(pieces, None), "the receiver was not hung up on"


def test_the_timeout_covers_a_handshake_that_is_never_answered():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"https://127.0.0.1:{mute.getsockname()[1]}"
        assert post(url, timeout=0.2) == Failure("no answer in time")


def test_the_final_answer_is_the_one_that_counts():
    hints = b"HTTP/1.1 103 Early Hints\r\nretry-after: 99\r\n\r\n"
    with receiver([hints, DONE]) as address:
        assert post(f"http://{address}") is None
    with receiver([hints, b"HTTP/1.1 503 Busy\r\nRetry-After: 7\r\n\r\n"]) as address:
        assert post(f"http://{address}") == Failure("it answered 503", rest=7)


def test_a_dead_address_leaves_the_next_its_turn(monkeypatch):
    def resolve(host, *more, real=socket.getaddrinfo, **options):
        hosts = ["127.0.0.2", "127.0.0.1"] if host == "twice.invalid" else [host]
        return [found for each in hosts for found in real(each, *more, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    with receiver([DONE]) as address:
        dead = "127.0.0.2", int(address.partition(":")[2])
        # With its backlog full, it answers no further connection.
        with socket.create_server(dead, backlog=0), socket.create_connection(dead):
            assert post(f"http://twice.invalid:{dead[1]}", timeout=2) is None


def test_the_certificate_and_its_name_are_verified(certificates):
    for served, ca_file in (("signed.crt", None), ("misnamed.crt", certificates / "authority.crt")):
        with receiver([DONE], certificates / served) as address:
            assert "bad certificate" in post(f"https://{address}", ca_file=ca_file).reason


@pytest.mark.parametrize("written", ["5€", "5%E2%82%AC"])
def test_a_password_is_sent_in_utf_8(written):
    with receiver([DONE], heard=(headers := {})) as address:
        assert post(f"http://me:{written}@{address}") is None
    assert base64.b64decode(headers["authorization"].removeprefix("Basic ")).decode() == "me:5€"
