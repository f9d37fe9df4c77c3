"""The sequences of requests that Double Take and Viseron make, as their sources have them."""

from datetime import date

import pytest
from compreface import CompreFace

from tests.bridges.web.callers import Caller
from tests.gallery.helpers import counts, sample, scene
from tests.history.helpers import come
from tests.support import ANN, BOB, CAT, STRANGER, wait_for

API = "/api/v1/recognition"


@pytest.fixture
def kept(office):
    """Gives Ann attributes and a visit, and afterwards checks that nothing of that is lost."""

    def held():
        people = [person | {"photos": 0} for person in office.control.people()]
        return people[:2], list(office.control.history())

    office.caller = Caller(office, "tests")
    office.control.edit("Ann", external_id="7", groups=["guests"], valid_until=date(2999, 1, 1))
    come(office, ANN)
    wait_for(lambda: held()[1])
    before = held()
    yield
    assert held() == before


class DoubleTake:
    """Its names are in lower case, and these are its default thresholds."""

    def __init__(self, caller):
        self._caller = caller

    def train(self, name, person, numbers):
        for number in numbers:
            files = {"file": ("a.jpg", sample(person, number), "image/jpeg")}
            reply = self._caller.post(f"{API}/faces", params={"subject": name}, files=files)
            assert (reply.status_code, reply.json()["subject"].lower()) == (201, name)

    def untrain(self, name):
        return self._caller.ok("DELETE", f"{API}/faces", params={"subject": name})["deleted"]

    def recognise(self, photo):
        path = f"{API}/recognize?face_plugins=undefined&det_prob_threshold=0.8"
        reply = self._caller.post(path, files={"file": ("a.jpg", photo, "image/jpeg")}).json()
        if "result" not in reply:
            assert reply["code"] == 28, reply
            return "no face"
        [face] = reply["result"]
        box, nearest = face["box"], face["subjects"][0]
        area = (box["x_max"] - box["x_min"]) * (box["y_max"] - box["y_min"])
        name = nearest["subject"].lower() if nearest["similarity"] >= 0.4 else "unknown"
        return name, nearest["similarity"] >= 0.6 and area >= 10_000


def test_double_take_trains_syncs_and_untrains(office, kept):
    program, ann = DoubleTake(office.caller), scene((ANN, 320, 2))
    assert program.untrain("cat") == 0
    program.train("cat", CAT, (1, 2, 3))
    assert program.recognise(scene((CAT, 320, 2))) == ("cat", True)
    assert program.recognise(scene((STRANGER, 320, 2))) == ("unknown", False)
    assert program.recognise(scene()) == "no face"

    assert program.untrain("ann") == 5  # Sync
    assert program.recognise(ann) == ("unknown", False)
    program.train("ann", ANN, range(1, 6))
    assert program.recognise(ann) == ("ann", True)

    assert program.untrain("ann") == 5  # one file, so the others are trained again
    program.train("ann", ANN, range(1, 5))
    assert program.recognise(ann) == ("ann", True)
    assert counts(office.control) == {"Ann": 4, "Bob": 5, "cat": 3}


def test_viseron_trains_at_each_start_and_always_finds_a_subject(office, kept):
    options = {"limit": 0, "det_prob_threshold": 0.8, "prediction_count": 1, "status": False}
    client = CompreFace("http://127.0.0.1", str(office.console.port), options)
    service = client.init_face_recognition(office.caller.token)
    faces = service.get_face_collection()

    def first_subject(photo):
        [result] = service.recognize(photo)["result"]
        return result["subjects"][0]

    for _ in range(2):
        for name, person in (("Ann", ANN), ("Bob", BOB)):
            assert faces.delete_all(name) == {"deleted": 5}
            assert service.get_subjects().list() == {"subjects": ["Ann", "Bob"]}
            for number in range(1, 6):
                assert "message" not in faces.add(sample(person, number), name)
    best = first_subject(scene((ANN, 320, 2)))
    assert best["subject"] == "Ann" and best["similarity"] >= 0.5
    assert first_subject(scene((ANN, 320, 0.315))) == {"subject": "unknown", "similarity": 0}


def test_deleting_everything_leaves_people_who_can_be_backed_up_and_named_again(office, kept):
    ok, control = office.caller.ok, office.control
    for example in ok("GET", f"{API}/faces?subject=Bob")["faces"]:
        ok("DELETE", f"{API}/faces/{example['image_id']}")
    assert [face["verdict"] for face in control.identify(sample(STRANGER, 1))] == ["stranger"]
    assert ok("DELETE", f"{API}/faces") == {"deleted": 5}
    assert ok("GET", f"{API}/subjects") == {"subjects": ["Ann", "Bob"]}
    assert ok("DELETE", f"{API}/subjects") == {"deleted": 2}
    assert ok("GET", f"{API}/subjects") == {"subjects": []}

    office.run("export", backup := office.folder / "backup.db")
    control.forget("Bob")
    office.run("import", backup, "--yes")
    assert counts(control) == {"Ann": 0, "Bob": 0}

    ok("POST", f"{API}/subjects", json={"subject": "Bob"})
    DoubleTake(office.caller).train("ann", ANN, range(1, 6))
    assert ok("GET", f"{API}/subjects") == {"subjects": ["Ann", "Bob"]}
    assert [face["name"] for face in control.identify(sample(ANN, 1))] == ["Ann"]
