"""Visits at cameras as they are really mounted."""

import numpy as np
import pytest

from recognd.demo.clip import Appearance, compose
from recognd.protocol.events import CameraChange
from recognd.vision import fixtures, tracking
from recognd.vision.orientation import turn_needed
from tests.support import ANN, BOB, STRANGER
from tests.vision.door import feed, story
from tests.vision.scenes import scene

LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


def standing(person, start, end, x=320, **more):
    return Appearance(person, 1, start, end, x, x, **more)


@pytest.mark.parametrize("rate", [0.2, 0.4, 1, 3, 5, 60, 120])
@pytest.mark.parametrize(("person", "who"), [(ANN, "Ann"), (STRANGER, "stranger")])
def test_a_walk_is_one_visit_at_any_frame_rate(door, rate, person, who):
    seconds = max(5 / rate, 1.5)
    frames = compose([Appearance(person, 1, 0, seconds, 100, 540)], seconds, rate)
    assert story(feed(door.pipeline(), frames, rate)) == [f"+{who}", f"-{who}"]


@pytest.mark.parametrize(("person", "who"), [(ANN, "Ann"), (STRANGER, "stranger")])
def test_someone_who_is_in_one_frame_of_a_slow_camera_is_a_visit(door, person, who):
    frames = compose([standing(person, 9, 11)], 25, 0.2)
    assert story(feed(door.pipeline(), frames, 0.2, end=False)) == [f"+{who}", f"-{who}"]


@pytest.mark.parametrize(("second", "who"), [(BOB, "Bob"), (STRANGER, "stranger")])
def test_a_name_does_not_pass_on_between_the_frames_of_a_slow_camera(door, second, who):
    frames = compose([standing(ANN, 0, 6), standing(second, 6, 9)], 10, 0.4)
    events = feed(door.pipeline(), frames, 0.4)
    assert story(events) == ["+Ann", "-Ann", f"+{who}", f"-{who}"]
    assert events[2].time == 7.5


def test_a_slow_camera_that_misses_a_face_once_keeps_its_visit(door):
    frames = compose([standing(ANN, 0, 6), standing(ANN, 9, 15)], 15, 0.4)
    assert story(feed(door.pipeline(), frames, 0.4)) == ["+Ann", "-Ann"]


@pytest.mark.parametrize("rate", [15, 30])
@pytest.mark.parametrize("unlit", [0, 1], ids=["unlit first", "lit first"])
@pytest.mark.parametrize("dimming", [40, 4], ids=["at night", "by day"])
def test_a_strobing_emitter_changes_nothing(door, rate, unlit, dimming):
    frames = compose([standing(ANN, 1, 3)], 3, rate)
    frames = (frame // dimming if n % 2 == unlit else frame for n, frame in enumerate(frames))
    events = feed(door.pipeline(), frames, rate)
    assert story(events) == ["+Ann", "-Ann"]
    assert events[1].time < 1.5
    if dimming == 40:
        assert [e.state for e in events if isinstance(e, CameraChange)] == ["online", "offline"]


@pytest.mark.parametrize(
    ("options", "who"),
    [({"zone": LEFT_HALF}, "Ann"), ({"ignore": [LEFT_HALF]}, "Bob")],
)
def test_a_face_counts_by_its_centre(door, options, who):
    frames = compose([standing(ANN, 0, 1, x=290, y=120), standing(BOB, 0, 1, x=350, y=350)], 1)
    assert story(feed(door.pipeline(**options), frames, 30)) == [f"+{who}", f"-{who}"]


def test_a_visit_ends_when_its_face_leaves_the_zone(door):
    frames = compose([Appearance(ANN, 1, 0, 5, 220, 560)], 5, 10)
    *_, departure = events = feed(door.pipeline(zone=LEFT_HALF), frames, 10, end=False)
    assert story(events) == ["+Ann", "-Ann"]
    assert departure.duration == pytest.approx(1.5, abs=0.3)


def test_what_happens_outside_the_zone_costs_no_detection(door, monkeypatch):
    plugin, areas = door.stages.detector.plugin, []
    monkeypatch.setattr(plugin, "detect", lambda image, *_: areas.append(image.size) or [])
    passing = [Appearance(ANN, 1, 0, 2, 400, 600)]
    feed(door.pipeline(), compose(passing, 0.1), 30)
    whole_frame = areas[0]
    areas.clear()
    feed(door.pipeline(zone=[[0, 0], [0.2, 0], [0.2, 1], [0, 1]]), compose(passing, 2), 30)
    assert len(areas) == 1
    assert areas[0] < whole_frame / 2


def test_a_face_that_never_moves_stops_being_a_visitor_until_it_does(door, monkeypatch):
    monkeypatch.setattr(fixtures, "FIXED_AFTER", 5)
    pipeline = door.pipeline()
    events = feed(pipeline, compose([standing(STRANGER, 0, 8)], 8, 5), 5, end=False)
    assert story(events) == ["+stranger", "-stranger"]
    assert (pipeline.fixtures, pipeline.is_quiet) == (1, True)
    hidden_for_a_while = compose([standing(STRANGER, 3, 6)], 6, 5)
    assert story(feed(pipeline, hidden_for_a_while, 5, start=8, end=False)) == []
    moving = compose([Appearance(STRANGER, 1, 0, 2, 320, 420)], 2, 5)
    assert story(feed(pipeline, moving, 5, start=14)) == ["+stranger", "-stranger"]


def test_someone_who_shifts_now_and_then_stays_present(door, monkeypatch):
    monkeypatch.setattr(fixtures, "FIXED_AFTER", 5)
    cast = [standing(ANN, 3 * n, 3 * n + 3, x=320 + n % 2 * 20) for n in range(4)]
    assert story(feed(door.pipeline(), compose(cast, 12, 5), 5, end=False)) == ["+Ann"]


def test_someone_who_talks_in_one_place_stays_and_a_poster_in_changing_light_does_not(
    door, monkeypatch
):
    def talking(frames):
        """The lower half of the face drops and rises by a few pixels."""
        for index, frame in enumerate(frames):
            if index // 5 % 2:
                frame[250:320, 280:360] = frame[242:312, 280:360].copy()
            yield frame

    def dimming(frames):
        return ((frame * (1 - n / 150)).astype(np.uint8) for n, frame in enumerate(frames))

    monkeypatch.setattr(fixtures, "FIXED_AFTER", 5)
    for show, told in ((talking, ["+Ann"]), (dimming, ["+Ann", "-Ann"])):
        frames = show(compose([standing(ANN, 0, 12)], 12, 5))
        assert story(feed(door.pipeline(), frames, 5, end=False)) == told


def test_in_a_crowd_the_largest_faces_are_served_and_the_rest_are_counted(door):
    crowd = [(21 + n % 20, 10 + n % 11 * 80, 30 + n // 11 * 100, 0.75) for n in range(66)]
    before = scene(*crowd, size=(700, 1200))
    after = scene(*crowd, (ANN, 950, 200, 1.6), size=(700, 1200))
    pipeline = door.pipeline()
    feed(pipeline, [before], 10, end=False)
    assert (len(pipeline.visits), pipeline.unserved) == (tracking.MAX_TRACKS, 2)
    events = feed(pipeline, [after] * 4, 10, start=3, end=False)
    assert "+Ann" in story(events)
    assert (len(pipeline.visits), pipeline.unserved) == (tracking.MAX_TRACKS, 3)


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_the_turn_that_a_camera_needs_is_told_from_a_face(finder, turn):
    for person in (ANN, BOB, STRANGER):
        lying = np.rot90(scene((person, 100, 60, 1.5), size=(300, 360)), turn // 90)
        assert turn_needed(finder, lying) == turn


def test_an_empty_picture_needs_no_turn(finder):
    assert turn_needed(finder, scene()) == 0
