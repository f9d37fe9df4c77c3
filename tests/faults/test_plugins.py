"""A plugin that misbehaves is named in the log and in `status`, and causes no wrong name."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from recognd.host.guard import Guard
from recognd.protocol.errors import PluginFault, RecogndError
from tests.gallery.helpers import enroll, named, one_line, present, query, sample
from tests.support import ANN, BOB, STRANGER, wait_for

SHAPE, NUMBER, RAISED, HUNG = "shape", "NaN, infinity", "ValueError: out of sorts", "hung"
EXTRACTOR_FAULTS = {
    "extract raise": RAISED,
    "extract nan": NUMBER,
    "extract shape": SHAPE,
    "extract exit": "SystemExit",
    "extract huge": NUMBER,
    "extract none": SHAPE,
    "extract hang": HUNG,
    "distance raise": RAISED,
    "distance nan": NUMBER,
    "distance shape": SHAPE,
    "distance hang": HUNG,
}
DETECTOR_FAULTS = {
    "detect raise": RAISED,
    "landmarks nan": NUMBER,
    "landmarks shape": SHAPE,
    "box huge": "impossible face",
    "detect hang": HUNG,
    "box nan": "impossible face",
}


def templates(home, extractor="pixels"):
    return query(home, "SELECT photo, fingerprint FROM templates WHERE extractor = ?", extractor)


@pytest.mark.parametrize(
    ("kind", "name", "faults"),
    [("extractor", "pixels", EXTRACTOR_FAULTS), ("detector", "eyes", DETECTOR_FAULTS)],
    ids=["extractor", "detector"],
)
def test_a_failing_plugin_is_reported_names_nobody_and_is_used_again_when_it_recovers(
    home, moody, calibrated, kind, name, faults
):
    moody.configure(f'[cameras.door]\nsource = "lens:{STRANGER}"')
    listener, daemon = home.listen(), home.start()
    listener.until("heartbeat", cameras={"door": "online"})
    enroll(home.control, "Ann", ANN, [1])

    def health():
        return home.control.status()["plugins"][name]

    for mood, words in faults.items():
        assert named(home.control, ANN) == "Ann"
        moody(mood)
        with suppress(RecogndError):  # without a detector, there is no answer at all
            assert named(home.control, ANN) is None
        assert words in health()["fault"], mood
        moody("")
        wait_for(lambda: not health()["hung"])

    assert f"{kind} {name} failed: {RAISED}" in daemon.log.read_text()
    assert f"{name} has failed" in home.run("status").stdout
    wait_for(lambda: present(home))
    daemon.terminate()
    assert daemon.wait(10) == 0
    listener.until("camera", state="offline")
    assert {event["name"] for event in listener.seen if event["type"] == "identity"} == {None}


def test_a_failing_source_is_reported_ends_its_visits_and_is_opened_again(home, moody):
    moody.configure(f'[cameras.door]\nsource = "lens:{ANN}"', "haar", '"auto"')
    moody.shorten("recognd.capture.camera", LAST_RETRY=0.25)
    moody.shorten("recognd.capture.pulse", STALLED_AFTER=1.0, SLOWEST_GAP=0.5)
    daemon = home.start()

    def problem():
        return home.control.status()["cameras"]["door"]["problem"] or ""

    for mood, words in {
        "grab raise": f"source lens failed: {RAISED}",
        "grab exit": "source lens failed: SystemExit",
        "retrieve shape": "source lens failed: frames must be (h, w, 3) uint8",
        "retrieve nan": "float64",
        "retrieve none": "no frames are coming from lens:",
        "grab hang": "no frames are coming from lens:",
    }.items():
        wait_for(lambda: present(home) and not problem())
        moody(mood)
        wait_for(lambda words=words: words in problem() and not present(home))
        assert words in daemon.log.read_text()
        moody("")


@pytest.mark.parametrize(
    ("mood", "name", "words"),
    [
        ("import raise", "moody", RAISED),
        ("import hang", "moody", HUNG),
        ("extractor exit", "pixels", "SystemExit"),
        ("extractor hang", "pixels", HUNG),
        ("detector raise", "eyes", RAISED),
    ],
)
def test_a_plugin_that_fails_to_load_is_reported_and_the_others_work(
    home, moody, mood, name, words
):
    home.configure()
    moody(mood)
    if "hang" in mood:
        moody.shorten("recognd.host.guard", SECONDS_TO_LOAD=3.0)
    daemon = home.start()
    assert words in home.control.status()["unused"][name]
    assert any(name in line and words in line for line in daemon.log.read_text().splitlines())
    enroll(home.control, "Ann", ANN)
    assert named(home.control, ANN) == "Ann"


def test_a_source_that_fails_to_import_leaves_the_other_cameras_alone(home):
    home.install_plugin("lens", "raise OSError('no driver')")
    home.configure('[cameras.porch]\nsource = "lens:0"\n' + home.film([], 1))
    home.start()
    home.listen().until("heartbeat", cameras={"porch": "offline", "door": "online"})
    assert "source lens failed: OSError: no driver" in home.run("status").stdout


def test_a_photo_enrolled_while_an_extractor_was_failing_gets_its_template_later(
    home, moody, calibrated
):
    home.start()
    moody("extract raise")
    with pytest.raises(RecogndError, match=r"pixels.*cannot be checked"):
        home.control.enroll("Ann", sample(ANN, 1))
    home.control.enroll("Ann", sample(ANN, 1), force=True)
    assert not templates(home)
    moody("")
    wait_for(lambda: templates(home))
    assert named(home.control, ANN) == "Ann"


def test_templates_outlive_an_extractor_that_is_unusable_for_a_while(home, moody, calibrated):
    moody.configure(extractors='"auto"')
    home.start()
    enroll(home.control, "Ann", ANN, [1])
    before = templates(home)
    moody("extractor raise")
    assert "pixels" not in home.control.reload()["extractors"]
    enroll(home.control, "Bob", BOB, [1])
    assert templates(home) == before != []
    moody("")
    assert "pixels" in home.control.reload()["extractors"]
    assert len(templates(home)) == 2


def test_the_old_templates_serve_while_a_reload_rebuilds_them(home, moody):
    camera = f'[cameras.door]\nsource = "lens:{ANN}"'
    moody.configure(camera, "haar", '["lfa"]')
    home.start()
    enroll(home.control, "Ann", ANN)
    before = templates(home, "lfa")

    moody.configure(camera, "eyes", '["lfa"]')
    moody("detect hang")  # holds up the rebuild at its first photo
    with ThreadPoolExecutor() as pool:
        reload = pool.submit(home.control.reload)
        try:
            seen = home.control.status()["cameras"]["door"]["processed"]
            wait_for(lambda: home.control.status()["cameras"]["door"]["processed"] > seen + 5)
            wait_for(lambda: present(home) == ["Ann"])
            assert not reload.done()
        finally:
            moody("")
    assert reload.result()["detector"] == "eyes"
    wait_for(lambda: len(set(templates(home, "lfa")) - set(before)) == 3)
    assert len(templates(home, "lfa")) == 3
    wait_for(lambda: present(home) == ["Ann"])

    moody("detector raise")
    assert RAISED in one_line(home.run("reload", status=1))
    assert named(home.control, ANN) == "Ann"


def test_a_late_answer_is_never_taken_for_the_next_call():
    guard, release = Guard("slow"), threading.Event()
    with pytest.raises(PluginFault, match="no answer"):
        guard.call(lambda: release.wait() and "Ann's face", 0.01)
    with pytest.raises(PluginFault, match="has not returned"):
        guard.call(lambda: "never run", 30)
    release.set()
    wait_for(lambda: not guard.hung)
    assert guard.call(lambda: "Bob's face", 30) == "Bob's face"
