"""Liveness as users meet it, with a plugin that takes a face on the right for a spoof."""

import cv2
import pytest

from recognd.demo.clip import Appearance, compose, write_clip
from tests.support import ANN, wait_for

PLUGIN = """
    from recognd.plugin import LivenessCheck, hookimpl

    class Side(LivenessCheck):
        name = "side"

        def look(self, frame, face, time, memory):
            return -2 if face.box.x > 320 else 2

    @hookimpl
    def recognd_liveness():
        return [Side]
"""
LIVE, SPOOF = (Appearance(ANN, 1, 0, 2, x, x + 20) for x in (160, 460))


@pytest.fixture
def door(home):
    home.install_plugin("side", PLUGIN)
    home.enroll("Ann", ANN)
    return home


def still(home, name, who):
    (path := home.folder / name).parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), next(compose([who], 1)))
    return path


def test_a_spoof_is_reported_everywhere_and_never_enrolled(door):
    door.configure(door.film([SPOOF], 2) + '[cameras.bell]\nsource = "push"\n')
    door.start()
    [visit] = wait_for(lambda: [v for v in door.control.visitors() if v["liveness"] == "spoof"])
    assert (visit["verdict"], visit["name"]) == ("unsure", None)
    for source in (["--visit", visit["visit"]], ["--camera", "door", "--seconds", 1]):
        [reply] = door.json("enroll", "Ann", "--force", *source, status=1)
        assert reply["code"] == "spoof"

    photo = still(door, "spoof.png", SPOOF)
    assert door.run("submit", "bell", photo).stdout.startswith("unsure")
    [row] = wait_for(lambda: door.json("history", "--camera", "bell"))
    assert row["liveness"] == "spoof"
    assert "1 spoof so far" in door.run("status").stdout
    [plain], [asked] = (door.json("identify", *flag, photo) for flag in ([], ["--liveness"]))
    refused = {"liveness": "spoof", "verdict": "unsure", "name": None}
    assert asked["faces"] == [plain["faces"][0] | refused]
    assert plain["faces"][0]["name"] == "Ann"
    assert door.json("enroll", "Ann", photo)[0]["added"] == 1


def test_require_live_needs_a_plugin_that_can_say_so(home):
    home.configure('[cameras.door]\nsource = "push"\nliveness = "require-live"\n')
    assert "recognd models fetch" in home.run("run", status=1).stderr


def test_replay_checks_liveness_only_as_a_camera(door):
    door.configure(door.film([SPOOF], 2))
    [clip] = door.folder.glob("*.avi")
    plain, strict = (door.json("replay", *flags, clip) for flags in ([], ["--camera", "door"]))
    assert [event["name"] for event in plain if event["type"] == "identity"] == ["Ann"]
    assert [event["liveness"] for event in strict if event["type"] == "identity"] == ["spoof"]


def test_evaluate_measures_stills_and_clips(door):
    for name, who in {"live/1": LIVE, "live/2": SPOOF, "spoof/1": SPOOF}.items():
        still(door, f"set/{name}.png", who)
    for name, who in {"live/3": LIVE, "spoof/2": LIVE}.items():
        write_clip(door.folder / f"set/{name}.avi", [who], 1, 15)
    (door.folder / "set/live/notes.txt").write_text("no picture")
    rates = [
        (record["media"], record["apcer"]["rate"], record["bpcer"]["rate"])
        for record in door.json("evaluate", door.folder / "set")
    ]
    assert rates == [("stills", 0, 0.5), ("clips", 1, 0)]
    assert "APCER" in door.run("evaluate", door.folder / "set").stdout
