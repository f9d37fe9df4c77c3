"""CompreFace's own SDK, and the requests that Double Take makes."""

import base64
import subprocess
import sys
import uuid

import pytest
from compreface import CompreFace
from hypothesis import given
from hypothesis import strategies as st

from recognd.bridges.web.compreface.recognition import similarity
from recognd.protocol.faces import Resemblance
from tests.docs.blocks import ROOT, blocks_in
from tests.gallery.helpers import counts, sample, scene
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


def as_double_take_reads(site, photo):
    """It names the plugins "undefined" if there are none, and has these default thresholds."""
    path = f"{API}/recognize?face_plugins=undefined&det_prob_threshold=0.8"
    reply = site.caller.post(path, files={"file": ("latest.jpg", photo, "image/jpeg")}).json()
    if "result" not in reply:
        assert reply["code"] == 28, reply
        return "no face"
    [face] = reply["result"]
    box, nearest = face["box"], next(iter(face["subjects"]), {"similarity": 0})
    area = (box["x_max"] - box["x_min"]) * (box["y_max"] - box["y_min"])
    name = nearest["subject"].lower() if nearest["similarity"] >= 0.4 else "unknown"
    return name, nearest["similarity"] >= 0.6 and area >= 10_000


def test_double_take_reads_a_match_a_miss_and_no_face(site):
    def untrain():
        return site.caller.ok("DELETE", f"{API}/faces", params={"subject": "cat"})

    assert untrain() == {"deleted": 0}
    for number in range(1, 4):
        reply = site.caller.post(f"{API}/faces?subject=cat", files={"file": sample(CAT, number)})
        assert (reply.status_code, reply.json()["subject"]) == (201, "cat")
    assert as_double_take_reads(site, scene((CAT, 320, 2))) == ("cat", True)
    assert as_double_take_reads(site, scene((STRANGER, 320, 2))) == ("unknown", False)
    assert as_double_take_reads(site, scene()) == "no face"
    assert untrain() == {"deleted": 3}
    assert as_double_take_reads(site, scene((CAT, 320, 2))) == ("unknown", False)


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
    assert site.caller.ok("DELETE", f"{API}/subjects") == {"deleted": 2}
    for name, person in (("Ann", ANN), ("Bob", BOB)):
        for number in range(1, 6):
            site.control.enroll(name, sample(person, number))
