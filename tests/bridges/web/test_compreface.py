"""CompreFace's own SDK, and the routes' differences and guards."""

import base64
import subprocess
import sys
import threading
import uuid
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from compreface import CompreFace
from hypothesis import given
from hypothesis import strategies as st

from recognd.access.tokens import Scope
from recognd.bridges.web.compreface.recognition import similarity
from recognd.protocol.faces import Resemblance
from tests.bridges.web.callers import Caller
from tests.bridges.web.console import Console
from tests.docs.blocks import ROOT, blocks_in
from tests.gallery.helpers import counts, sample, scene
from tests.history.helpers import DOORS
from tests.support import ANN, BOB, CAT, OTHER_STRANGER, STRANGER

API = "/api/v1/recognition"


@pytest.fixture
def sdk(site):
    return CompreFace("http://127.0.0.1", str(site.console.port)).init_face_recognition(
        site.caller.token
    )


def test_the_sdk_adds_recognises_lists_renames_and_deletes(site, sdk):
    subjects, faces = sdk.get_subjects(), sdk.get_face_collection()
    assert subjects.add("Cat") == {"subject": "Cat"}
    assert subjects.add("cat")["code"] == 43
    assert subjects.list() == {"subjects": ["Ann", "Bob", "Cat"]}
    added = [faces.add(str(site.photo(CAT, number)), "Cat") for number in range(1, 6)]
    assert len({uuid.UUID(each["image_id"]) for each in added}) == 5
    assert faces.add(str(site.photo(CAT, 1)), "Cat") == added[0]
    assert faces.list()["faces"][10:] == added

    options = {"prediction_count": 5, "face_plugins": "age,landmarks", "status": True}
    reply = sdk.recognize(scene((CAT, 320, 2)), options)
    [face] = reply["result"]
    assert set(face) == {"box", "subjects", "landmarks"} and reply["plugins_versions"]["detector"]
    best, *others = face["subjects"]
    assert best["subject"] == "Cat" and best["similarity"] >= 0.9
    assert len(others) == 2 and 0.3 >= others[0]["similarity"] >= others[1]["similarity"]
    box = face["box"]
    assert all(box["x_min"] < x < box["x_max"] and y < box["y_max"] for x, y in face["landmarks"])
    for person, passes in ((CAT, True), (ANN, False), (STRANGER, False)):
        [face] = faces.verify(scene((person, 320, 2)), added[0]["image_id"])["result"]
        assert (face["subject"], face["similarity"] > 0.3) == ("Cat", passes)

    assert subjects.update("Cat", "Cat Ōno") == {"updated": True}
    assert faces.delete(added[0]["image_id"]) == added[0] | {"subject": "Cat Ōno"}
    assert faces.delete(added[0]["image_id"])["code"] == 44
    assert counts(site.control) == {"Ann": 5, "Bob": 5, "Cat Ōno": 4}
    assert subjects.delete("Cat Ōno") == {"subject": "Cat Ōno"}
    assert subjects.delete("Cat Ōno")["code"] == 42
    assert subjects.list() == {"subjects": ["Ann", "Bob"]}


@given(st.floats(-50, 50), st.floats(1, 8), st.booleans())
def test_only_the_verdict_gets_a_face_past_a_threshold(score, threshold, named):
    value = similarity(Resemblance("Ann", "id", named, score, threshold))
    assert 0.9 <= value <= 1 if named else 0 <= value <= 0.3


def test_one_face_under_two_names_passes_for_neither_until_they_are_merged(site):
    ok = site.caller.ok
    for name, numbers in (("Dan", (1, 2, 3)), ("D/an", (4, 5, 6))):
        for number in numbers:
            query = {"subject": name, "force": "true"}
            ok("POST", f"{API}/faces", params=query, files={"file": sample(OTHER_STRANGER, number)})
    for number in range(1, 11):
        photo = sample(OTHER_STRANGER, number)
        [face] = ok("POST", f"{API}/recognize?prediction_count=9", files={"file": photo})["result"]
        passing = [each["subject"] for each in face["subjects"] if each["similarity"] > 0.3]
        assert passing == [each["name"] for each in site.control.identify(photo) if each["name"]]
    assert ok("PUT", f"{API}/subjects/D%2Fan", json={"subject": "Dan"}) == {"updated": True}
    examples = ok("GET", f"{API}/faces?subject=Dan")["faces"]
    ids = [str(uuid.uuid4()), *(each["image_id"] for each in examples)]
    assert len(examples) == 6 and ok("POST", f"{API}/faces/delete", json=ids) == examples
    assert ok("DELETE", f"{API}/subjects/Dan") == {"subject": "Dan"}
    assert counts(site.control) == {"Ann": 5, "Bob": 5}


def test_base64_paging_limits_and_downloads(site):
    ok, pair = site.caller.ok, scene((ANN, 150, 1.8), (BOB, 450, 1.4))
    body = {"file": base64.b64encode(pair).decode()}
    faces = ok("POST", f"{API}/recognize?limit=", json=body)["result"]
    assert [face["subjects"][0]["subject"] for face in faces] == ["Ann", "Bob"]
    assert ok("POST", f"{API}/recognize?limit=1", json=body) == {"result": faces[:1]}
    everything, page = ok("GET", f"{API}/faces")["faces"], ok("GET", f"{API}/faces?size=4&page=1")
    totals = {"page_number": 1, "page_size": 4, "total_pages": 3, "total_elements": 10}
    assert page == {"faces": everything[4:8], **totals}
    example = everything[0]["image_id"]
    stored = site.control.photo(site.control.photos("Ann")[0]["photo"])
    assert site.caller.get(f"{API}/faces/{example}/img").content == stored
    assert site.caller.get(f"/api/v1/static/{site.caller.token}/images/{example}").content == stored
    assert site.caller.get(f"{API}/faces/{uuid.uuid4()}/img").content == b""


def test_refusals_have_comprefaces_numbers_and_lose_nothing(site):
    def refusal(method, path, photo=None, **options):
        return site.caller.refusal(method, API + path, files=photo and {"file": photo}, **options)

    assert refusal("GET", "/subjects/", headers={"x-api-key": None}) == (401, 20)
    assert refusal("GET", "/subjects/", headers={"x-api-key": "wrong"}) == (401, 10)
    assert refusal("POST", "/recognize", b"text") == (400, 21)
    assert refusal("POST", "/recognize", json={"file": "é"}) == (400, 21)
    assert refusal("POST", "/recognize?limit=-1", sample(ANN, 1)) == (400, 26)
    assert refusal("POST", "/recognize") == (400, 34)
    assert refusal("POST", "/faces", sample(CAT, 1)) == (400, 33)
    assert refusal("POST", "/faces?subject=X", scene()) == (400, 28)
    assert refusal("POST", "/faces?subject=X", scene((ANN, 150, 1.4), (BOB, 450, 1.4))) == (400, 31)
    assert refusal("POST", "/faces?subject=X", sample(ANN, 7)) == (400, 36)
    assert refusal("PUT", "/subjects/Ann", json={"subject": "Bob"}) == (400, 36)
    assert refusal("DELETE", "/faces?subject=") == refusal("DELETE", "/subjects/") == (400, 26)
    assert refusal("DELETE", "/faces/") == refusal("POST", "/embeddings/recognize") == (404, 0)
    assert counts(site.control) == {"Ann": 5, "Bob": 5}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/faces", {"json": {"subject": "Ann"}}),
        ("/faces", {"data": {"subject": "Ann"}}),
        ("/faces?name=Ann", {}),
        ("/faces?Subject=Ann", {}),
        ("/faces?subject=Ann&subject=Bob", {}),
        ("/faces?subject=Ann%20&%20Bob", {}),
        ("/faces?subject=Ann", {"json": [str(uuid.uuid4())]}),
        ("/subjects?subject=Ann", {}),
        ("/subjects", {"json": {"subject": "Ann"}}),
        ("/subjects/Ann?image_id=1", {}),
    ],
)
def test_a_deletion_that_was_meant_to_be_narrower_is_refused(site, path, body):
    assert site.caller.refusal("DELETE", API + path, **body) == (400, 36)
    assert counts(site.control) == {"Ann": 5, "Bob": 5}


def test_so_is_one_in_recognds_own_api(site):
    path = f"/v1/people/{site.control.people()[0]['person']}"
    assert site.caller.refusal("DELETE", path, json={"photo": 1}) == (400, "bad_request")
    assert counts(site.control) == {"Ann": 5, "Bob": 5}


def test_a_token_for_identifying_learns_only_the_name_that_a_face_earns(site):
    caller = Caller(site, "identifies", [Scope.IDENTIFY])
    examples = [each["image_id"] for each in site.caller.ok("GET", f"{API}/faces")["faces"]]
    paths = ["recognize?prediction_count=1000", *(f"faces/{each}/verify" for each in examples)]
    for person, earned in ((STRANGER, set()), (ANN, {"Ann"})):
        photo = {"file": scene((person, 320, 2))}
        replies = [caller.post(f"{API}/{path}", files=photo) for path in paths]
        assert all(reply.ok for reply in replies)
        told = "".join(reply.text for reply in replies)
        assert {name for name in ("Ann", "Bob") if name in told} == earned


def test_a_page_on_a_listed_site_can_call_and_no_other(office, browser):
    with ExitStack() as stack:
        listed, other = (stack.enter_context(blank_site()) for _ in range(2))
        office.configure(f'{DOORS}[web]\nallowed_origins = ["{listed.upper()}/"]')
        office.console = Console(office)
        call = """([url, key]) => fetch(url, {method: "DELETE", headers: {"x-api-key": key}})
            .then((reply) => reply.json(), () => "blocked")"""
        url, key = f"{office.console.origin}{API}/faces?subject=", Caller(office, "page").token
        page = stack.enter_context(browser.new_context()).new_page()
        page.goto(other)
        assert page.evaluate(call, [url + "Bob", key]) == "blocked"
        page.goto(listed)
        assert page.evaluate(call, [url + "Ann", "wrong"])["code"] == 10
        assert page.evaluate(call, [url + "Ann", key]) == {"deleted": 5}
    assert counts(office.control) == {"Ann": 0, "Bob": 5}


@contextmanager
def blank_site():
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_manuals_script_moves_everyone_over(site, home):
    """This server stands in for the CompreFace that is being left."""
    script = ROOT / "examples/from_compreface.py"
    assert any(script.name in block.code for block in blocks_in(ROOT / "docs/compreface.md"))
    site.control.rename("Bob", "../Bob")
    command = [sys.executable, script, site.console.origin, home.folder / "faces"]
    subprocess.run(command, input=site.caller.token, text=True, check=True, start_new_session=True)
    home.run("enroll", "--tree", home.folder / "faces")
    moved = {person["name"]: person["photos"] for person in home.json("people")}
    assert moved == {"Ann": 5, "_Bob": 5}
    site.control.rename("../Bob", "Bob")
