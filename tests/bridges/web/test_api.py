"""The routes under /v1, as a program with a token uses them."""

import re
import resource
import socket
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import cv2
import numpy as np
import pytest

from recognd.access.tokens import Scope
from recognd.bridges.web.api.routes import OPERATIONS
from recognd.bridges.web.bodies import MAX_PAUSE, MAX_UPLOAD_BYTES
from recognd.bridges.web.compreface.routes import handlers
from recognd.bridges.web.compreface.subjects import Subjects
from recognd.vision.samples import sample_photo
from tests.bridges.web.callers import Caller, events_in
from tests.docs.blocks import ROOT
from tests.gallery.helpers import sample, scene
from tests.history.helpers import come
from tests.support import ANN, BOB, CAT, PATIENCE, STRANGER, wait_for


def test_identify_answers_as_the_command_does(site):
    photo = scene((ANN, 150, 1.4), (STRANGER, 450, 1.4))
    expected = {"faces": site.control.identify(photo)}
    assert {face["name"] for face in expected["faces"]} == {"Ann", None}
    assert site.caller.ok("POST", "/v1/identify", data=photo) == expected
    assert site.caller.ok("POST", "/v1/identify", files={"file": photo}) == expected
    checked = site.caller.ok("POST", "/v1/identify?liveness=true", data=photo)
    assert all("liveness" in face for face in checked["faces"])
    assert site.caller.ok("POST", "/v1/identify", data=scene()) == {"faces": []}


def test_every_route_needs_a_token_with_its_scope(site):
    routes = {f"{each.method} /v1{each.path}": each.scopes for each in OPERATIONS}
    for route, handler in handlers(Subjects(None)).items():
        routes[route.replace(" ", " /api/v1")] = [handler.scope]
    served = site.caller.ok("GET", "/v1/openapi.json")["paths"]
    assert {f"{verb.upper()} {path}" for path in served for verb in served[path]} < set(routes)
    lacking = {scope: Caller(site, f"no {scope}", set(Scope) - {scope}) for scope in Scope}
    alone = {scope: Caller(site, f"only {scope}", [scope]) for scope in Scope}
    nobody, wrong = Caller(site, "nobody"), Caller(site, "wrong")
    nobody.headers.clear()
    nobody.token = "none"
    wrong.use(wrong.token[:-1])

    def status(caller, route):
        route = re.sub(r"{.*?}", "1", route.replace("{key}", caller.token))
        return caller.request(*route.split()).status_code

    for route, scopes in routes.items():
        assert (status(nobody, route), status(wrong, route)) == (401, 401), route
        for scope in Scope:
            if scope in scopes:
                assert status(lacking[scope], route) == 403, (route, scope)
            elif scopes:
                assert status(alone[scope], route) == 403, (route, scope)
    assert [route for route, scopes in routes.items() if not scopes] == [
        "POST /v1/sign-out",
        "GET /v1/openapi.json",
    ]
    assert alone[Scope.IDENTIFY].post("/v1/identify", data=sample(ANN, 1)).ok
    assert alone[Scope.EVENTS].get("/v1/status").ok and alone[Scope.HISTORY].get("/v1/history").ok
    assert len(alone[Scope.GALLERY].ok("GET", "/v1/people")["people"]) == 2


def test_tokens_are_stored_hashed_and_revoked_at_once(site):
    token = site.run("tokens", "new", "Node-RED", "--scope", "events").stdout.removesuffix("\n")
    stored = site.state_dir / "tokens.json"
    assert token[4:] not in stored.read_text() and stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert re.search(r"Node-RED +events ", site.run("tokens", "list").stdout)
    assert "already" in site.run("tokens", "new", "node-red", status=1).stderr
    headers = {"Authorization": f"bearer {token}", "Host": "recognd:8737"}  # as from a container
    with site.caller.get("/v1/events", headers=headers, stream=True) as reply:
        events = events_in(reply)
        next(events)
        site.run("tokens", "revoke", "node-red")
        assert site.caller.refusal("GET", "/v1/status", headers=headers) == (401, "unauthorized")
        assert len(list(islice(events, 20))) < 20  # the stream ends


@pytest.mark.parametrize("name", ["A/B", "..", "a&name=Bob+#?%2F", "--force", "José 李雷"])
def test_a_person_is_managed_under_any_name(site, name):
    ok = site.caller.ok
    person = ok("POST", "/v1/people", params={"name": name}, data=sample(CAT, 1))["person"]
    path = f"/v1/people/{person}"
    assert ok("POST", f"{path}/photos", data=sample(CAT, 2))["added"] == 1
    assert ok("GET", "/v1/person", params={"name": name})["photos"] == 2
    assert ok("PATCH", path, json={"groups": [name]})["groups"] == [name]
    assert ok("POST", f"{path}/rename", json={"new": name + "2"})["name"] == name + "2"
    first, second = (each["photo"] for each in ok("GET", f"{path}/photos")["photos"])
    assert site.caller.get(f"{path}/portrait").content == site.control.photo(first)
    ok("DELETE", f"/v1/photos/{second}")
    assert ok("GET", path)["photos"] == 1
    ok("DELETE", path)
    assert site.caller.refusal("POST", f"{path}/photos", data=sample(CAT, 2)) == (404, "not_found")


def test_lists_are_paged(site):
    def walk(path, key):
        items, after = [], None
        while True:
            page = site.caller.ok("GET", path, params={"limit": 1, "after": after})
            items += page[key]
            assert len(page[key]) == 1
            if not (after := page["next"]):
                return items

    visits = [come(site, person)["visit"] for person in (ANN, BOB)]
    wait_for(lambda: {each["visit"] for each in site.control.history()} >= set(visits))
    assert [each["visit"] for each in walk("/v1/history", "visits")][-2:] == visits
    ann, bob = walk("/v1/people", "people")
    assert (ann["name"], bob["name"]) == ("Ann", "Bob")
    assert walk(f"/v1/people/{ann['person']}/photos", "photos") == site.control.photos("Ann")
    assert visits[0] in site.caller.get("/v1/history.csv", params={"person": ann["person"]}).text


def test_stills_make_events_that_a_returning_caller_does_not_miss(site):
    def push(*stills):
        files = [("file", still) for still in stills]
        return site.caller.ok("POST", "/v1/cameras/gate/stills", files=files)["visits"]

    with site.caller.get("/v1/events", stream=True) as reply:
        last_id, _ = next(events_in(reply))
    [visit] = push(scene((BOB, 320, 1.5)), scene((BOB, 330, 1.5)))
    assert site.caller.get("/v1/cameras/gate/picture").content.startswith(b"\xff\xd8")
    assert site.caller.get(f"/v1/visits/{visit['visit']}/photo").content.startswith(b"\xff\xd8")
    assert push(scene()) == []
    come(site, ANN, "door")
    path = "/v1/events?camera=gate&type=identity&type=departure"
    with site.caller.get(path, headers={"Last-Event-ID": last_id}, stream=True) as reply:
        seen = [(data["type"], data["name"]) for _, data in islice(events_in(reply), 2)]
    assert seen == [("identity", "Bob"), ("departure", "Bob")]
    with site.caller.get(path, headers={"Last-Event-ID": "earlier-7"}, stream=True) as reply:
        assert next(events_in(reply))[1] == {"type": "gap"}


def test_refusals_carry_the_protocols_codes(site):
    refusal, crowd = site.caller.refusal, scene((ANN, 150, 1.4), (BOB, 450, 1.4))
    assert refusal("POST", "/v1/identify", data=b"text") == (422, "refused")
    assert refusal("POST", "/v1/identify", files={"a": b"1", "b": b"2"}) == (400, "bad_request")
    assert refusal("POST", "/v1/people?name=X", data=scene()) == (422, "no_face")
    assert refusal("POST", "/v1/people?name=X", data=crowd) == (422, "several_faces")
    assert refusal("POST", "/v1/people?name=X", data=sample(ANN, 1)) == (409, "already_enrolled")
    assert refusal("GET", "/v1/history?persn=x") == (400, "bad_request")
    assert refusal("PATCH", "/v1/people/x", data=b'{"groups":' + b"[" * 90_000)[0] == 400
    assert refusal("GET", "/v1/cameras/attic/picture") == (404, "not_found")
    assert refusal("DELETE", "/v1/people/") == (404, "not_found")
    lookalike = site.caller.post("/v1/people?name=X", data=sample(ANN, 7)).json()
    assert lookalike["other"] == "Ann" and lookalike["error"].endswith("use force=true")


def start_upload(site, framing, token=None):
    connection = socket.create_connection(("127.0.0.1", site.console.port), timeout=PATIENCE)
    headers = f"Host: localhost\r\nAuthorization: Bearer {token or site.caller.token}\r\n{framing}"
    connection.sendall(f"POST /v1/identify HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


def test_uploads_that_are_too_large_too_slow_or_endless_are_answered_and_ended(site):
    stalled = start_upload(site, "Content-Length: 1000")
    declared = start_upload(site, f"Content-Length: {MAX_UPLOAD_BYTES + 1}")
    unwelcome = start_upload(site, "Content-Length: 1000", "wrong")
    with stalled, declared, unwelcome, start_upload(site, "Transfer-Encoding: chunked") as endless:
        assert (declared.recv(12), unwelcome.recv(12)) == (b"HTTP/1.1 413", b"HTTP/1.1 401")
        endless.sendall(b"%x\r\n" % 2**40 + bytes(MAX_UPLOAD_BYTES + 1))
        assert endless.recv(12) == b"HTTP/1.1 413"
        oversized = bytes(MAX_UPLOAD_BYTES + 1)  # from a client that sends all before it reads
        assert site.caller.refusal("POST", "/v1/identify", data=oversized) == (413, "too_large")
        assert site.caller.post("/v1/identify", data=sample(ANN, 1)).ok
        with pytest.raises(ConnectionError):
            for _ in range(int(2 * MAX_PAUSE / 0.1)):
                endless.sendall(bytes(1000))
                time.sleep(0.1)
        assert stalled.recv(12) == b"HTTP/1.1 408"


def test_a_burst_is_answered_or_told_to_wait_and_a_push_camera_goes_first(site):
    photo, callers = sample(ANN, 6), 100

    def identify(_):
        headers = {"Authorization": f"Bearer {site.caller.token}"}
        return site.console.send("POST", "/v1/identify", photo, headers)

    with ThreadPoolExecutor(callers) as pool:
        replies = pool.map(identify, range(callers))
        assert site.caller.ok("POST", "/v1/cameras/door/stills", data=scene()) == {"visits": []}
    statuses = [(reply.status, reply.headers["retry-after"]) for reply in replies]
    assert set(statuses) <= {(200, None), (429, "1")} and statuses.count((200, None)) >= 66


def test_large_uploads_are_enrolled_by_a_server_that_cannot_write_files(site):
    picture = np.zeros((1000, 1000, 3), np.uint8)
    picture[400:624, 400:584] = cv2.resize(sample_photo(CAT, 1), None, fx=2, fy=2)
    photo = cv2.imencode(".bmp", picture)[1].tobytes()  # 3 MB
    resource.prlimit(site.console.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    try:
        for body in ({"data": photo}, {"files": {"file": photo}}):
            assert site.caller.ok("POST", "/v1/people?name=Cat", **body)["added"] == 1
            site.control.forget("Cat")
    finally:
        unlimited = (resource.RLIM_INFINITY,) * 2
        resource.prlimit(site.console.process.pid, resource.RLIMIT_FSIZE, unlimited)


def test_the_manual_lists_every_route():
    listed = re.findall(r"`([A-Z]+ /(?!v1/)\S+)`", (ROOT / "docs/api.md").read_text())
    assert sorted(listed) == sorted(each.route for each in OPERATIONS)
