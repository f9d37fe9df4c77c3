"""Who gets in, and what is turned away."""

import socket
import stat

import pytest
from starlette.routing import Mount, Route

from recognd.bridges.web.app import create_app
from recognd.bridges.web.enrolment import MAX_UPLOAD_BYTES
from recognd.bridges.web.login import Login
from tests.bridges.web.console import Console
from tests.support import CAT


@pytest.fixture
def console(household):
    assert household.console.sign_in().status == 200
    return household.console


def routes_of(routes, prefix=""):
    for route in routes:
        if isinstance(route, Mount):
            yield from routes_of(route.routes, prefix + route.path)
        else:
            assert isinstance(route, Route)
            yield from ((method, prefix + route.path) for method in route.methods)


def test_every_route_but_signing_in_needs_both_halves_of_the_login(household, console):
    app = create_app(household.runtime_dir, Login(household.state_dir))
    routes = set(routes_of(app.routes)) - {("POST", "/sign-in")}
    assert {("GET", "/api/photo"), ("POST", "/api/forget")} < routes
    first = console.credentials
    console.sign_in()
    incomplete = [
        {"Cookie": None, "X-Recognd-Proof": None},
        {"Cookie": None},
        {"X-Recognd-Proof": None},  # all that a server on another port could learn
        {"X-Recognd-Proof": first["X-Recognd-Proof"]},
        {"X-Recognd-Proof": "é"},
        {"Cookie": f"recognd-{console.port}={console.token}"},
    ]
    for method, path in routes:
        for headers in incomplete:
            reply = console.send(method, path, headers=headers, name="Ann", photo=1)
            assert reply.status == 401, (method, path, headers)
        assert console.send(method, path).status in (200, 400, 422), (method, path)
    assert len(household.control.people()) == 2


def test_only_a_fresh_link_of_this_console_signs_in(household, console, tmp_path):
    session = console.credentials["Cookie"].split("=")[1]
    expired = Login(household.state_dir).link_token(seconds=-1)
    extended = "f" + console.token[1:]
    for token in ("wrong", "é", "--", expired, extended, session, Login(tmp_path).link_token()):
        reply = console.sign_in(token)
        assert (reply.status, reply.headers["set-cookie"]) == (401, None), token
    for body in (b"", b"[]", b'{"token": 1}', b'{"token": "\xff"}'):
        assert console.send("POST", "/sign-in", body).status == 400
    assert console.send("POST", "/sign-in", b" " * 5000).status == 413


def test_the_cookie_and_the_key_are_private(household, console):
    attributes = console.sign_in().headers["set-cookie"].lower().split("; ")
    assert {"httponly", "samesite=strict"} < set(attributes)
    assert stat.S_IMODE((household.state_dir / "web.key").stat().st_mode) == 0o600


def test_replies_are_never_stored_and_carry_a_strict_policy(console):
    replies = [
        console.send("GET", "/"),
        console.send("GET", "/api/portrait", name="Ann"),
        console.send("GET", "/api/preview", camera="door", width=320),
    ]
    for reply in replies:
        assert (reply.status, reply.headers["cache-control"]) == (200, "no-store")
        policy = reply.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy


@pytest.mark.parametrize("host", ["other.example", "localhost.example:80", "a@localhost", ""])
def test_an_unknown_host_is_refused(console, host):
    for path in ("/", "/api/people"):
        assert console.send("GET", path, headers={"Host": host, "Origin": None}).status == 403


@pytest.mark.parametrize("host", ["localhost:9000", "[::1]:9000", "LOCALHOST", "localhost:99999"])
def test_loopback_names_are_known_on_any_port_as_tunnels_need(console, host):
    headers = {"Host": host, "Origin": None, "Cookie": None}
    assert console.send("GET", "/", headers=headers).status == 200
    assert console.send("GET", "/api/people", headers=headers).status == 401


@pytest.mark.parametrize("origin", ["http://other.example", "http://127.0.0.1:1", "null", None])
def test_a_change_from_another_origin_is_refused(household, console, origin):
    assert console.send("POST", "/api/forget", headers={"Origin": origin}, name="Bob").status == 403
    assert console.send("GET", "/api/forget", name="Bob").status == 405
    read = console.send("GET", "/api/people", headers={"Origin": origin})
    assert read.status == (403 if origin else 200)
    assert len(household.control.people()) == 2


@pytest.mark.parametrize("declared", [True, False])
def test_an_upload_past_the_limit_is_refused_before_it_ends(console, declared):
    size = MAX_UPLOAD_BYTES + 1
    framing = {"Content-Length": size} if declared else {"Transfer-Encoding": "chunked"}
    headers = {"Host": f"127.0.0.1:{console.port}", "Origin": console.origin}
    lines = [f"{key}: {value}" for key, value in (headers | console.credentials | framing).items()]
    with socket.create_connection(("127.0.0.1", console.port), timeout=30) as connection:
        connection.sendall(
            "\r\n".join(["POST /api/enroll?name=X HTTP/1.1", *lines, "\r\n"]).encode()
        )
        if not declared:
            connection.sendall(b"%x\r\n" % (2 * size) + bytes(size))
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_bad_requests_get_a_reason_and_nothing_is_logged(household, console):
    photo = household.photo(CAT, 1).read_bytes()
    replies = {
        "photo": console.send("GET", "/api/photo", photo="x"),
        "camera": console.send("GET", "/api/preview", camera="attic", width=1),
        "visit": console.send("GET", "/api/visitor-photo", visit="x"),
        "empty": console.send("POST", "/api/enroll", photo, name=" "),
        "picture": console.send("POST", "/api/enroll", b"text", name="Cat"),
    }
    for word, reply in replies.items():
        assert reply.status in (400, 422) and word in reply.json["error"], reply
    assert len(console.process.log.read_text().splitlines()) == 1  # the link


def test_logins_outlive_a_restart_but_not_a_revocation(home):
    before = Console(home)
    before.sign_in()
    before.process.terminate()
    before.process.wait(10)
    console = Console(home, before.port)
    console.credentials = before.credentials
    assert console.send("GET", "/api/people").status == 503  # let in, but there is no daemon
    link = home.run("web", "--revoke", "--link", "--port", console.port).stdout.strip()
    assert console.send("GET", "/api/people").status == 401
    assert console.sign_in().status == 401
    assert console.sign_in(link.removeprefix(f"{console.origin}/#token=")).status == 200


def test_allowed_hosts_admits_a_proxy(home):
    home.configure('[web]\nallowed_hosts = ["Door.example"]')
    console = Console(home)
    headers = {"Host": "door.example", "Origin": "https://door.example"}
    reply = console.send("POST", "/sign-in", f'{{"token": "{console.token}"}}', headers)
    assert "Secure" in reply.headers["set-cookie"]
