"""The routes that the page uses, without a browser."""

import resource

import cv2
import numpy as np
import pytest

from recognd.vision.samples import sample_photo
from tests.support import CAT


@pytest.mark.parametrize("name", ["A/B", "../x", "..", "a&name=Bob+#?%2F", "--force", "José 李雷"])
def test_any_name_works_in_every_action(household, name):
    console = household.console
    console.sign_in()

    def ask(method, route, body=None, **query):
        reply = console.send(method, f"/api/{route}", body, **query)
        assert reply.status == 200, reply
        return reply

    visit = ask("GET", "overview").json["visits"][0]["visit"]
    ask("POST", "enroll", household.photo(CAT, 1).read_bytes(), name=name)
    ask("POST", "rename", old=name, new="Cat")
    assert ask("POST", "rename", old="Cat", new=name).json["name"] == name
    assert len(ask("GET", "photos", name=name).json["photos"]) == 1
    assert ask("GET", "portrait", name=name).body.startswith(b"\xff\xd8")
    assert ask("POST", "reject-visit", visit=visit, name=name).json["name"] == name
    ask("POST", "forget", name=name)

    refusal = console.send("POST", "/api/enroll-visit", visit=visit, name=name).json
    assert (refusal["code"], refusal["other"]) == ("looks_like_another", "Ann")
    assert ask("POST", "enroll-visit", visit=visit, name=name, force="true").json["name"] == name
    ask("POST", "forget", name=name)
    assert [person["name"] for person in household.control.people()] == ["Ann", "Bob"]


def test_a_large_upload_is_enrolled_by_a_console_that_cannot_write_files(household):
    console = household.console
    console.sign_in()
    resource.prlimit(console.process.pid, resource.RLIMIT_FSIZE, (0, 0))
    picture = np.zeros((1000, 1000, 3), np.uint8)
    picture[400:624, 400:584] = cv2.resize(sample_photo(CAT, 1), None, fx=2, fy=2)
    photo = cv2.imencode(".bmp", picture)[1].tobytes()  # 3 MB
    reply = console.send("POST", "/api/enroll", photo, name="Cat")
    assert reply.json.get("added") == 1, reply
    household.control.forget("Cat")
