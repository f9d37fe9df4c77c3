from contextlib import closing

import pytest

from recognd import settings
from recognd.capture import dozing
from recognd.capture.video import VideoFile
from recognd.demo.clip import Appearance, compose
from recognd.engine.cameras import doze_of
from recognd.engine.replay import replay
from recognd.protocol.events import Identity
from tests.capture.films import encode
from tests.support import ANN, BOB
from tests.vision.door import story

RATE = 10
X264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -sc_threshold 0"
CAST = [Appearance(ANN, 1, 5.1, 6.1, 100, 160), Appearance(BOB, 1, 13.9, 15, 500, 440)]
"""Each spans a key frame: one by its very end, and one by its very start."""


@pytest.fixture(scope="module")
def frames():
    return list(compose(CAST, 24, RATE))


def doze_through(door, clip, **options):
    """Return the events, the time at which each came out, and the share of frames slept through."""
    doze, slept, reached = doze_of(settings.Camera(source=0, doze=True, **options)), [], []
    with closing(VideoFile(clip, doze=doze)) as video:

        def note():
            slept.append(video.asleep - bool(video.behind))

        events = []
        for event in replay(video, door.pipeline(**options), note, doze):
            events.append(event)
            reached.append(video.time + video.behind)
    return events, reached, sum(slept) / (24 * RATE)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("reordered.mp4", f"{X264} -g 20"),
        ("open-groups.ts", f"{X264} -g 20 -x264-params open-gop=1"),
        ("constant-rate.mkv", f"{X264} -g 20 -bf 0 -b:v 500k -bufsize 100k -nal-hrd cbr"),
        ("all-keys.avi", "-c:v mjpeg -q:v 5"),
    ],
)
def test_dozing_gives_the_same_visits_within_a_key_interval(door, frames, tmp_path, name, options):
    clip = encode(tmp_path / name, frames, options, RATE)
    awake = door.replay(clip)
    events, reached, slept = doze_through(door, clip)
    assert story(events) == story(awake) == ["+Ann", "-Ann", "+Bob", "-Bob"]
    for event, at, expected in zip(events, reached, awake, strict=True):
        if isinstance(event, Identity):
            assert event.time == pytest.approx(expected.time, abs=0.21)
            assert at <= expected.time + 2
    assert slept > 0.3


def test_large_packets_wake_it_before_the_next_key_frame(door, tmp_path):
    between_keys = compose([Appearance(ANN, 1, 8.5, 10.5, 100, 500)], 24, RATE)
    clip = encode(tmp_path / "a.mp4", between_keys, f"{X264} -g 40 -bf 0", RATE)
    events, reached, _ = doze_through(door, clip)
    assert story(events) == ["+Ann", "-Ann"]
    assert reached[1] < 9.5


def test_motion_outside_the_zone_does_not_wake_it(door, frames, tmp_path, monkeypatch):
    monkeypatch.setattr(dozing, "BURST", 1000)
    clip = encode(tmp_path / "a.mp4", frames, f"{X264} -g 20", RATE)
    events, _, slept = doze_through(door, clip, zone=[[0, 0.8], [1, 0.8], [1, 1], [0, 1]])
    assert story(events) == []
    assert slept > 0.85


def test_rare_key_frames_lose_no_visit(door, frames, tmp_path):
    clip = encode(tmp_path / "a.mp4", frames, f"{X264} -g 1000", RATE)
    assert story(doze_through(door, clip)[0]) == ["+Ann", "-Ann", "+Bob", "-Bob"]


def test_the_daemon_dozes_catches_up_and_tells_the_doctor(home):
    visit = compose([Appearance(ANN, 1, 2.1, 3.05)], 4, RATE)
    clip = encode(home.folder / "a.mp4", visit, f"{X264} -g 10 -bf 0", RATE)
    camera = f'[cameras.door]\nsource = "{clip}"\n'
    home.configure(camera)
    assert "`doze = true` would save" in home.run("doctor", status=1).stdout
    home.enroll("Ann", ANN)
    home.configure(f"{camera}doze = true")
    assert "door: Ann is here" in home.run("replay", "--camera", "door", clip).stdout
    listener = home.listen()
    home.start()
    listener.until("identity", name="Ann")
    facts = home.control.status()["cameras"]["door"]["dozing"]
    assert facts["key_interval"] == 1
    assert facts["dozed"] >= 9
    assert "a name may come 1 s later" in home.run("doctor", status=None).stdout
