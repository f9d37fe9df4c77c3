"""What each release itself writes opens whole."""

import cv2
import pytest

from recognd.access.login import Login
from recognd.access.tokens import Tokens
from recognd.gallery.store import Gallery
from recognd.recognition.stages import Stages
from recognd.settings.file import load_settings
from recognd.vision.samples import sample_photo
from tests.docs.blocks import ROOT
from tests.gallery.helpers import named, query
from tests.history.helpers import DOORS, come, who_came
from tests.support import ANN, STRANGER


def environment_of(home, release):
    return {"PYTHONPATH": f"{release}:{release}/plugins:{home.folder}/site", "PYTHONSAFEPATH": "1"}


def run_released(home, release, *arguments):
    return home.run(*arguments, env=environment_of(home, release))


def contents(home):
    gallery = Gallery(home.state_dir / "gallery.db", writable=False)
    return [
        (gallery.whose(photo), gallery.photo(photo))
        for (photo,) in query(home, "SELECT id FROM photos ORDER BY id")
    ]


def test_its_gallery_and_its_export(home, release, request):
    run_released(home, release, "enroll", "Zoë", home.photo(ANN, 1), home.photo(ANN, 2))
    run_released(home, release, "export", backup := home.folder / "backup.db")
    written = contents(home)
    assert [person.name for person, _ in written] == ["Zoë"] * 2

    control = request.getfixturevalue("control")
    assert named(control, ANN) == "Zoë"
    control.forget("Zoë")
    home.run("import", backup, "--yes")
    assert contents(home) == written


def test_its_calibration_of_a_plugin(home, release):
    home.install_plugin("test_plugins", (ROOT / "tests/fitting/plugins.py").read_text())
    home.configure('[recognition]\ndetector = "portraits"\nextractors = ["thumbnail"]')
    run_released(home, release, "calibrate")
    home.enroll("Ann", ANN, [1])
    results = home.json("identify", home.photo(ANN, 1), home.photo(STRANGER, 1))
    assert [result["faces"][0]["name"] for result in results] == ["Ann", None]


def test_its_tightening_of_a_shipped_calibration(home, release):
    home.configure('[recognition]\nextractors = ["lfa"]')
    shipped = Stages(load_settings(home.config)).members["lfa"].calibration
    for person in range(1, 7):
        (folder := home.folder / "people" / str(person)).mkdir(parents=True)
        for number in (1, 2):
            alike = sample_photo(person, number) // 2 + sample_photo(40, 1) // 2
            cv2.imwrite(str(folder / f"{number}.png"), alike)
    assert "raised" in run_released(home, release, "calibrate", home.folder / "people").stdout
    migrated = Stages(load_settings(home.config)).members["lfa"].calibration
    assert migrated.tightening > 1
    assert migrated.conditions == shipped.conditions


def test_its_scaffolded_plugin(home, release):
    run_released(home, release, "plugins", "new", "early", "--dir", home.folder / "early")
    source = home.folder / "early/src/recognd_early/__init__.py"
    home.install_plugin("recognd_early", source.read_text())
    assert "rank-1" in home.run("plugins", "check", "early").stdout


@pytest.mark.parametrize("release", ["0d5d077"], indirect=True)
def test_its_history_attributes_tokens_and_login(home, release):
    home.configure(DOORS + "[history]\npictures = true\n")
    run_released(home, release, "enroll", "Ann", *(home.photo(ANN, n) for n in (1, 2, 3)))
    run_released(home, release, "edit", "Ann", "--external-id", "007", "--group", "staff")
    run_released(home, release, "export", export := home.folder / "export.db")
    token = run_released(home, release, "tokens", "new", "payroll").stdout.strip()
    link = run_released(home, release, "web", "--link").stdout.strip().partition("=")[2]
    daemon = home.start(env=environment_of(home, release))
    visits = [come(home, who)["visit"] for who in (ANN, STRANGER)]
    people, history = home.control.people(), [*home.control.history()]
    daemon.terminate()
    daemon.wait()

    home.start()
    assert home.control.people() == [person | {"consent": None} for person in people]
    assert [*home.control.history()] == [row | {"correction": None} for row in history]
    home.control.enroll_visit(visits[1], "Dan")
    assert who_came(home) == ["Ann", "Dan"]
    assert Tokens(home.state_dir).find(token).name == "payroll"
    login = Login(home.state_dir)
    assert login.name_of(*login.open_session(link)) == "console"
    home.control.forget("Ann")
    home.run("import", export, "--yes")
    assert home.control.people()[0] == people[0] | {"consent": None}
