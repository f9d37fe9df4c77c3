"""Who gets in, and what is turned away."""

import re
import stat

import pytest

from recognd.access.login import Login
from recognd.bridges.web.api.routes import OPERATIONS
from tests.bridges.web.console import Console
from tests.support import CAT


@pytest.fixture
def console(household):
    assert household.console.sign_in().status == 200
    return household.console


def test_every_route_needs_both_halves_of_the_login(household, console):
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
    for each in OPERATIONS:
        path = "/v1" + re.sub(r"{.*?}", "0", each.path)
        for headers in incomplete:
            assert console.send(each.method, path, headers=headers).status == 401, (path, headers)
        assert console.send(each.method, path, unknown=1).status == 400, path
    assert console.send("GET", "/api/v1/recognition/subjects").status == 401
    assert len(household.control.people()) == 2


def test_only_a_fresh_link_of_this_console_signs_in(household, console, tmp_path):
    session = console.credentials["Cookie"].split("=")[1]
    expired = Login(household.state_dir).link_token("Ann", seconds=-1)
    extended = "f" + console.token[1:]
    for token in (
        "wrong",
        "é",
        "--",
        expired,
        extended,
        session,
        Login(tmp_path).link_token("Ann"),
    ):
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
        console.send("GET", "/v1/photos/1"),
        console.send("GET", "/v1/cameras/door/preview", width=320),
    ]
    for reply in replies:
        assert (reply.status, reply.headers["cache-control"]) == (200, "no-store")
        policy = reply.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy


@pytest.mark.parametrize("host", ["other.example", "localhost.example:80", "a@localhost", ""])
def test_an_unknown_host_is_refused(console, host):
    for path in ("/", "/v1/people"):
        assert console.send("GET", path, headers={"Host": host, "Origin": None}).status == 403


@pytest.mark.parametrize("host", ["localhost:9000", "[::1]:9000", "LOCALHOST", "localhost:99999"])
def test_loopback_names_are_known_on_any_port_as_tunnels_need(console, host):
    headers = {"Host": host, "Origin": None, "Cookie": None}
    assert console.send("GET", "/", headers=headers).status == 200
    assert console.send("GET", "/v1/people", headers=headers).status == 401


@pytest.mark.parametrize("origin", ["http://other.example", "http://127.0.0.1:1", "null", None])
def test_a_change_from_another_origin_is_refused(household, console, origin):
    path = f"/v1/people/{household.control.people()[1]['person']}"
    assert console.send("DELETE", path, headers={"Origin": origin}).status == 403
    assert console.send("GET", f"{path}/rename", new="Rob").status == 405
    read = console.send("GET", "/v1/people", headers={"Origin": origin})
    assert read.status == (403 if origin else 200)
    assert len(household.control.people()) == 2


def test_bad_requests_get_a_reason_and_nothing_is_logged(household, console):
    photo = household.photo(CAT, 1).read_bytes()
    replies = {
        "photo": console.send("GET", "/v1/photos/x"),
        "camera": console.send("GET", "/v1/cameras/attic/preview", width=1),
        "visit": console.send("GET", "/v1/visits/x/photo"),
        "empty": console.send("POST", "/v1/people", photo, name=" "),
        "picture": console.send("POST", "/v1/people", b"text", name="Cat"),
    }
    for word, reply in replies.items():
        assert reply.status in (400, 404, 422) and word in reply.json["error"], reply
    assert len(console.process.log.read_text().splitlines()) == 1  # the link


def test_logins_outlive_a_restart_but_not_a_revocation(home):
    before = Console(home)
    before.sign_in()
    before.process.terminate()
    before.process.wait(10)
    console = Console(home, before.port)
    console.credentials = before.credentials
    assert console.send("GET", "/v1/people").status == 503  # let in, but there is no daemon
    link = home.run("web", "--revoke", "--link", "--port", console.port).stdout.strip()
    assert console.send("GET", "/v1/people").status == 401
    assert console.sign_in().status == 401
    assert console.sign_in(link.removeprefix(f"{console.origin}/#token=")).status == 200


def test_allowed_hosts_admits_a_proxy(home):
    home.configure('[web]\nallowed_hosts = ["Door.example"]')
    console = Console(home)
    headers = {"Host": "door.example", "Origin": "https://door.example"}
    reply = console.send("POST", "/sign-in", f'{{"token": "{console.token}"}}', headers)
    assert "Secure" in reply.headers["set-cookie"]
