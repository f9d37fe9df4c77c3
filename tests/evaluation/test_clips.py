"""`evaluate` on clips, and on several settings at once."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from recognd.demo.clip import Appearance, write_clip
from recognd.vision.samples import sample_photo
from tests.support import ANN, BOB, CAT, OTHER_STRANGER

PEOPLE = {"Ann": ANN, "Bob": BOB, "Cat": CAT}


def album(home, photos):
    for name, person in PEOPLE.items():
        (folder := home.folder / "people" / name).mkdir(parents=True)
        for photo in range(1, photos + 1):
            cv2.imwrite(str(folder / f"{photo}.png"), sample_photo(person, photo))
    return home.folder / "people"


def film(path, person, start=0):
    """They leave well before the clip ends, so that a departure is no clue to the arrival."""
    path.parent.mkdir(exist_ok=True)
    cast = [Appearance(person, 1, start, start + 2)] if person else []
    return write_clip(path, cast, start + 3.5, 15)


def other_settings(home, recognition):
    (file := home.folder / "other.toml").write_text(
        f'state_dir = "state"\n[recognition]\n{recognition}'
    )
    return file


def test_each_clip_is_played_as_a_resident_and_as_a_stranger(home):
    folder = album(home, 6)
    without_clips = home.json("evaluate", folder, "--galleries", 3)
    film(folder / "Ann" / "late.avi", ANN, start=2)
    film(folder / "Bob" / "misfiled.avi", CAT)
    film(folder / "Cat" / "nobody.avi", None)
    film(folder / "Dan" / "caller.avi", OTHER_STRANGER)
    (folder / "Ann" / "0-empty.mp4").touch()  # must not take the place of a photo
    (folder / "Ann" / "torn.MOV").write_bytes(b"no video")
    (folder / "Ann" / "notes.txt").write_text("no clip\n" * 500)

    records = home.json("evaluate", folder, "--galleries", 3)
    assert [record for record in records if "extractor" in record] == without_clips
    assert records[-1] == without_clips[-1]
    clips = {Path(record["file"]).stem: record for record in records if "file" in record}
    assert list(clips) == ["0-empty", "late", "torn", "misfiled", "nobody", "caller"]
    _, late, torn, misfiled, nobody, caller = clips.values()
    assert (late["person"], late["resident_named"]) == ("Ann", True)
    assert late["resident_misnamed"] is late["stranger_named"] is False
    assert 0 < late["seconds_to_name"] < 1
    assert (misfiled["resident_named"], misfiled["stranger_named"]) == (False, True)
    assert nobody["seen"] is nobody["resident_named"] is False
    assert nobody["stranger_named"] is caller["resident_named"] is None
    assert (caller["stranger_named"], caller["stranger_called_stranger"]) == (False, True)
    assert (torn["skipped"], torn["resident_named"]) == ("unreadable", None)
    assert "not a video" in torn["error"]

    summary = records[-2]
    assert (summary["clips"], summary["skipped"]) == (6, {"unreadable": 2})
    assert summary["residents_named"]["rate"] == pytest.approx(1 / 3)
    assert summary["strangers_named"]["rate"] == pytest.approx(1 / 3)
    assert summary["median_seconds_to_name"] == late["seconds_to_name"]
    assert not home.state_dir.exists()


def test_clips_need_no_photos_to_test(home):
    folder = album(home, 5)
    usual = home.json("evaluate", folder, "--galleries", 1)[-1]
    film(folder / "Bob" / "misfiled.avi", CAT)
    *_, clip, summary, last = home.json("evaluate", folder, "--photos", 5, "--people", 3)
    assert (clip["resident_named"], clip["resident_misnamed"]) == (False, True)
    assert summary["residents_misnamed"]["rate"] == 1
    assert (list(last), last["extractor"]) == (list(usual), usual["extractor"])
    assert last["rank_1"] is None
    assert "3 can be enrolled" in home.run("evaluate", folder, "--people", 4, status=1).stderr


def test_the_table_for_one_photo_each(home):
    folder = album(home, 1)
    film(folder / "Ann" / "visit.avi", ANN)
    (folder / "Bob" / "torn.mp4").write_bytes(b"no video")
    output = " ".join(home.run("evaluate", folder).stdout.split())
    assert "2 clips, against 2 people, 1 photo each; skipped: 1 unreadable" in output
    assert "torn.mp4: not a video that can be read" in output
    assert "Residents named 100.0%" in output


def test_compared_settings_give_what_they_would_alone(home):
    folder, other = album(home, 3), other_settings(home, 'extractors = ["lfa"]')
    film(folder / "Ann" / "visit.avi", ANN)
    arguments = "evaluate", folder, "--people", 1, "--galleries", 2
    both, own = home.json(*arguments, "--compare", other), home.json(*arguments)
    home.config.write_text(other.read_text())
    alone = home.json(*arguments)
    assert both == [{"settings": str(other), **record} for record in alone] + own
    assert alone[-1] != own[-1]


def test_settings_that_cannot_be_used_are_named(home):
    other = other_settings(home, 'extractors = ["absent"]')
    for file in (other, home.folder / "missing.toml"):
        assert file.name in home.run("evaluate", home.folder, "--compare", file, status=1).stderr


GREY_ONLY = """
class GreyOnly(Portraits):
    name = "grey"

    def detect(self, image, smallest, largest):
        return [] if np.ptp(image, axis=2).any() else super().detect(image, smallest, largest)

@hookimpl
def recognd_detectors():
    return [Portraits, GreyOnly]
"""


def test_whom_one_detector_misses_is_enrolled_by_none(home):
    plugins = Path(__file__).parents[1] / "fitting" / "plugins.py"
    home.install_plugin("test_plugins", plugins.read_text() + GREY_ONLY)
    home.configure('[recognition]\ndetector = "portraits"\nextractors = ["lfa"]')
    folder = album(home, 2)
    tinted = sample_photo(BOB, 1) * np.array([0.8, 1, 1])
    cv2.imwrite(str(folder / "Bob" / "1.png"), tinted.astype(np.uint8))
    other = other_settings(home, 'detector = "grey"\nextractors = ["lfa"]')
    assert home.run("evaluate", folder, "--compare", other).stderr.endswith("enrol them: Bob\n")
