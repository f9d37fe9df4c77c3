import pytest

from recognd.demo.clip import Appearance
from recognd.doctor.cameras import faces
from tests.support import ANN, STRANGER, wait_for


def said(findings, level):
    lines = (f"{each['topic']}: {each['fact']} -> {each['advice']}" for each in findings)
    return "\n".join(line for line, f in zip(lines, findings, strict=True) if f["level"] == level)


def test_a_new_installation_is_told_each_next_step(home):
    problems = said(home.json("doctor", status=1), "problem")
    for step in ("`recognd run`", "`recognd enroll", "[cameras.NAME]"):
        assert step in problems
    assert list(home.folder.iterdir()) == [home.config]


def test_bad_settings_are_a_finding(home):
    home.configure("devise = 1")
    assert "line 3: devise" in said(home.json("doctor", status=1), "problem")


def test_with_the_daemon_stopped_it_tries_cameras_and_reads_the_gallery(home):
    gate = '[cameras.gate]\nsource = "rtsp://admin:hunter2@127.0.0.1:1/live"\n'
    home.configure(home.film([], 1) + gate)
    home.config.chmod(0o644)
    home.enroll("Ann", ANN, [1])
    findings = home.json("doctor", status=1)
    assert "gives frames" in said(findings, "ok")
    assert "camera gate: " in said(findings, "problem")
    assert "fewer than 3 photos of Ann" in said(findings, "hint")
    assert "holds a password" in said(findings, "hint")
    assert "hunter2" not in str(findings)
    (home.state_dir / "gallery.db").write_bytes(b"damage" * 1000)
    assert "is damaged" in said(home.json("doctor", status=1), "problem")


def test_a_working_installation_has_no_problem_until_its_settings_move_on(home):
    home.configure(home.film([Appearance(ANN, 1, 0, 3)], 3))
    home.enroll("Ann", ANN)
    home.start()
    wait_for(lambda: any(visit["name"] for visit in home.control.status()["present"]))
    assert "No problem found" in home.run("doctor").stdout
    home.configure()
    assert "`recognd reload`" in said(home.json("doctor", status=1), "problem")


def test_a_good_face_that_matches_nobody_is_told_to_enrol_from_the_camera(home):
    home.configure(home.film([Appearance(STRANGER, 1, 0, 3)], 3))
    home.enroll("Ann", ANN)
    home.start()
    home.listen().until("identity")
    assert "visits: " in (hints := said(home.json("doctor"), "hint"))
    assert "--camera" in hints


def test_blurred_faces_and_a_missing_camera_are_explained(home):
    blurred = home.film([Appearance(ANN, 1, 0, 3, blur=4.5)], 3)
    home.configure(blurred + '[cameras.gate]\nsource = "absent.avi"')
    home.start()
    wait_for(lambda: home.control.status()["cameras"]["door"]["unsure"].get("blurred"))
    findings = home.json("doctor", status=1)
    assert "focus the lens" in said(findings, "problem") + said(findings, "hint")
    assert "absent.avi does not exist" in said(findings, "problem")


@pytest.mark.parametrize(
    ("usable", "skipped", "level", "advice"),
    [
        (0, {}, "hint", "smallest_face"),
        (0, {"too small": 9, "blurred": 2}, "problem", "Come closer"),
        (2, {"too small": 1, "too dark": 9}, "hint", "Light faces"),
        (9, {"turned away": 2}, "ok", "None"),
    ],
)
def test_the_commonest_flaw_decides_the_advice(usable, skipped, level, advice):
    finding = faces("camera door", usable, skipped)
    assert finding.level == level
    assert advice in str(finding.advice)
