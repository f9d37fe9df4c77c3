"""Visits, from frames to events, with time as an argument."""

import cv2
import numpy as np
import pytest

from recognd.demo.clip import Appearance, compose
from recognd.protocol.doubts import Doubt, Flaw
from recognd.protocol.events import CameraState
from recognd.protocol.person import Person
from recognd.recognition.evidence import Evidence, Sample
from recognd.recognition.matcher import Matcher
from recognd.recognition.pipeline import EVERY_FRAME, Pipeline
from recognd.recognition.stages import Stages
from recognd.recognition.visit import Visit
from recognd.settings.file import load_settings
from recognd.vision.samples import sample_photo
from tests.support import ANN, BOB, OTHER_STRANGER, STRANGER

RATE = 30


@pytest.fixture(scope="module", params=["haar", "yunet"])
def stages(request, tmp_path_factory, yunet_models):
    config = tmp_path_factory.mktemp("pipeline") / "recognd.toml"
    config.write_text(
        f'state_dir = "state"\nmodels_dir = "{yunet_models}"\n'
        f'[recognition]\ndetector = "{request.param}"'
    )
    return Stages(load_settings(config))


@pytest.fixture
def matcher(stages):
    matcher = Matcher(stages.members, 0.001)
    for name, person in {"Ann": ANN, "Bob": BOB}.items():
        faces = [stages.finder.in_photo(sample_photo(person, n))[0].pixels for n in range(1, 6)]
        matcher.put(Person(name.lower(), name), stages.extract(faces))
    return matcher


@pytest.fixture
def pipeline(stages, matcher):
    return Pipeline("door", stages, matcher)


def feed(pipeline, frames, start=0):
    events = []
    for index, frame in enumerate(frames):
        if (time := start + index / RATE) >= pipeline.next_look:
            events += pipeline.process(frame, time)
    return events


def play(pipeline, cast, seconds):
    return feed(pipeline, compose(cast, seconds))


def story(events):
    return [(e.type, e.name or e.verdict) for e in events if e.type != "camera"]


def visit(who):
    return [("identity", who), ("departure", who)]


def still(person, start, end, x=320, **more):
    return Appearance(person, 1, start, end, x, x, **more)


def test_a_resident_is_named_promptly_and_once(pipeline):
    events = play(pipeline, [Appearance(ANN, 7, 0.5, 2.5)], 5)
    assert story(events) == visit("Ann")
    _, identity, departure = events
    assert identity.time < 0.9
    x, y, width, height = identity.box
    assert x < 295 < x + width
    assert y < 220 < y + height
    assert departure.visit == identity.visit
    assert departure.duration == pytest.approx(2, abs=0.4)


def test_a_stranger_is_not_named(pipeline):
    assert story(play(pipeline, [Appearance(STRANGER, 1, 0, 2)], 5)) == visit("stranger")


def test_one_matching_frame_after_eleven_others_names_nobody(stages, matcher):
    pipeline = Pipeline("door", stages, matcher, pace=EVERY_FRAME)
    cast = [still(STRANGER, 0, 10.5 / RATE), still(ANN, 10.5 / RATE, 11.5 / RATE)]
    events = play(pipeline, cast, 0.5) + pipeline.interrupt(CameraState.OFFLINE, 0.5)
    assert story(events) == visit("stranger")


def test_a_single_frame_is_no_visit(stages, matcher):
    pipeline = Pipeline("door", stages, matcher, pace=EVERY_FRAME)
    events = play(pipeline, [still(ANN, 0, 0.01)], 0.3)
    assert pipeline.usable == 1
    assert story(events + pipeline.interrupt(CameraState.OFFLINE, 0.3)) == []


@pytest.mark.parametrize("gap", [0, 0.5])
@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        (ANN, STRANGER, ["Ann", "stranger"]),
        (ANN, BOB, ["Ann", "Bob"]),
        (OTHER_STRANGER, ANN, ["stranger", "Ann"]),
    ],
)
def test_a_name_does_not_pass_to_whoever_takes_the_same_place(pipeline, first, second, names, gap):
    events = play(pipeline, [still(first, 0, 1.5), still(second, 1.5 + gap, 5.5)], 8)
    assert story(events) == visit(names[0]) + visit(names[1])
    assert events[2].duration < 1.6


@pytest.mark.parametrize("other", [STRANGER, OTHER_STRANGER, 4, 9])
def test_a_name_goes_within_a_second_when_a_face_fades_into_another(pipeline, other):
    fade_ends, last_named = 1.5, 0
    ann, stranger = (compose([still(who, 0, 3)], 3) for who in (ANN, other))
    for index, frames in enumerate(zip(ann, stranger, strict=True)):
        share = np.interp(index / RATE, (1, fade_ends), (0, 1))
        feed(pipeline, [cv2.addWeighted(frames[0], 1 - share, frames[1], share, 0)], index / RATE)
        if any(each.match.person for each in pipeline.visits):
            last_named = index / RATE
    assert 1 <= last_named <= fade_ends + 1


def test_a_name_that_samples_stop_supporting_is_withdrawn_until_they_do_again(stages, matcher):
    def sample(time, face):
        return Sample(time, 1, stages.extract([face]))

    face, visit = stages.finder.in_photo(sample_photo(ANN, 1))[0].pixels, Visit("door", 0, None)
    news = []
    for time, seen in enumerate([face] * 3 + [face[::-1]] * 4 + [face] + [face[::-1]] * 4):
        visit.add(sample(time / 5, seen), matcher)
        if visit.judge(matcher.threshold):
            news.append(visit.match.person.name if visit.match.person else visit.match.doubt)
    assert news == ["Ann", Doubt.UNSUPPORTED, "Ann", Doubt.UNSUPPORTED]
    visit.close()
    assert visit.facts().name == "Ann"


@pytest.mark.parametrize("order", [1, -1], ids=["stranger in front", "resident in front"])
def test_a_name_stays_with_its_owner_when_two_people_cross(pipeline, order):
    cast = [Appearance(ANN, 1, 0, 4, 100, 540), Appearance(STRANGER, 1, 0, 4, 540, 100)][::order]
    events = []
    for index, frame in enumerate(compose(cast, 4)):
        events += feed(pipeline, [frame], index / RATE)
        ann_is_at = np.interp(index / RATE, (0, 4), (100, 540))
        for named in (each for each in pipeline.visits_in_view if each.match.person):
            if not named.continuity.in_doubt:
                assert abs(named.box.centre[0] - ann_is_at) < 100
    [named] = (each for each in pipeline.visits_in_view if each.match.person)
    assert named.box.centre[0] > 480
    assert {event.name for event in events if event.type != "camera"} == {"Ann", None}


def test_a_long_visit_with_a_blurred_start_and_an_occlusion_is_one_visit(pipeline):
    cast = [still(ANN, 0, 3, blur=7), still(ANN, 3, 30), still(ANN, 31.2, 60)]
    frames, events = compose(cast, 63, rate=10), []
    for index, frame in enumerate(frames):
        events += pipeline.process(frame, index / 10)
    assert story(events) == visit("Ann")
    assert events[1].time >= 3
    assert events[2].duration > 56


def test_someone_who_stands_still_stays_present_at_little_cost(pipeline, stages):
    guard = next(iter(stages.members.values())).extractor.guard
    calls, looks = guard.calls, stages.detector.guard.calls
    assert story(play(pipeline, [still(ANN, 0, 15)], 15)) == [("identity", "Ann")]
    assert [each.match.person.name for each in pipeline.visits_in_view] == ["Ann"]
    assert stages.detector.guard.calls - looks < 15 * RATE / 6
    assert guard.calls - calls < 15 * RATE / 5


def test_glances_spare_the_full_samples_and_still_notice_another_face(
    pipeline, stages, monkeypatch
):
    monkeypatch.setattr(stages, "quick", ["lfa"])
    guards = [stages.members[name].extractor.guard for name in ("fpca", "lfa")]
    before = [guard.calls for guard in guards]
    assert story(play(pipeline, [still(ANN, 0, 6)], 6)) == [("identity", "Ann")]
    samples, glances = (guard.calls - calls for guard, calls in zip(guards, before, strict=True))
    assert 2 * samples < glances
    feed(pipeline, compose([still(STRANGER, 0, 1)], 1), start=6)
    assert [each.match.person for each in pipeline.visits] == [None]


@pytest.mark.parametrize("delay", [0, 1])
def test_r14_of_two_faces_that_match_one_person_only_the_better_has_the_name(pipeline, delay):
    cast = [Appearance(ANN, 7, 0, 4, 160, 160), Appearance(ANN, 1, delay, 4, 480, 480)]
    for index, frame in enumerate(compose(cast, 4)):
        feed(pipeline, [frame], index / RATE)
        assert sum(bool(each.match.person) for each in pipeline.visits) <= 1
    left, right = sorted(pipeline.visits, key=lambda each: each.box.x)
    assert left.leaning.person == right.leaning.person == right.match.person != left.match.person
    pipeline.interrupt(CameraState.OFFLINE, 4)
    assert pipeline.unsure == {Doubt.TWICE: 1}


def test_whoever_follows_a_moment_later_is_not_held_up_by_the_visit_before(pipeline):
    events = play(pipeline, [still(STRANGER, 0, 2), still(OTHER_STRANGER, 3.5, 6)], 6)
    assert story(events) == [*visit("stranger"), ("identity", "stranger")]
    assert events[-1].time < 3.5 + 1.5


def test_an_empty_scene_is_hardly_searched(pipeline, stages):
    looks = stages.detector.guard.calls
    assert story(play(pipeline, [], 5)) == []
    assert stages.detector.guard.calls - looks <= 2


def test_a_newcomer_beside_someone_settled_is_found_as_promptly(pipeline):
    events = play(pipeline, [still(ANN, 0, 3, x=150), still(BOB, 1.42, 3, x=480)], 2)
    assert story(events) == [("identity", "Ann"), ("identity", "Bob")]
    assert events[-1].time < 1.42 + 0.35


def test_a_brisk_walker_is_one_visit(pipeline):
    cast = [Appearance(ANN, 1, 0, 1.5, 40, 600, scale=0.9)]
    assert story(play(pipeline, cast, 4)) == visit("Ann")


def test_skipping_frames_changes_no_verdict(stages, matcher, pipeline):
    cast = [Appearance(BOB, 8, 0, 1.5, 120, 200), Appearance(STRANGER, 2, 0.2, 1.8, 520, 440)]
    thorough = Pipeline("door", stages, matcher, pace=EVERY_FRAME)
    expected = [("identity", "Bob"), ("identity", "stranger")]
    assert story(play(pipeline, cast, 2)) == story(play(thorough, cast, 2)) == expected


def test_a_face_that_is_never_seen_well_is_unsure_and_the_reason_is_counted(pipeline):
    events = play(pipeline, [still(ANN, 0, 2, blur=4.5)], 4.5)
    assert story(events) == visit("unsure")
    assert pipeline.unsure == {Flaw.BLURRED: 1}


def states(events):
    return [event.state for event in events if event.type == "camera"]


def test_darkness_is_reported_and_names_nobody(pipeline):
    night = (frame // 16 for frame in compose([still(ANN, 0, 2)], 2))
    events = feed(pipeline, night) + feed(pipeline, compose([], 1.5), start=2)
    assert states(events) == ["dark", "online"]
    assert all(getattr(event, "name", None) is None for event in events)


def test_a_flashing_scene_floods_nothing_and_names_no_stranger(pipeline):
    frames = compose([still(STRANGER, 0, 4)], 4)
    events = feed(pipeline, (f // 20 if n // 5 % 2 else f for n, f in enumerate(frames)))
    assert states(events) == ["online"]
    assert story(events) == [("identity", "stranger")]


def test_dim_grey_night_frames_name_no_stranger(pipeline):
    frames = compose([still(STRANGER, 0, 3, x=150), still(OTHER_STRANGER, 0, 3, x=480)], 3)
    events = feed(pipeline, (frame[..., [1, 1, 1]] // 3 + 20 for frame in frames))
    assert pipeline.usable
    assert all(getattr(event, "name", None) is None for event in events)


def test_a_repeated_frame_stalls_the_camera_and_ends_its_visits(pipeline):
    [frame] = compose([still(ANN, 0, 1)], 1 / RATE)
    events = feed(pipeline, [frame] * 11 * RATE)
    assert states(events) == ["online", "stalled"]
    assert story(events) == visit("Ann")
    assert states(feed(pipeline, compose([], 0.3), start=11)) == ["online"]


def test_frames_may_change_size(pipeline):
    frames = list(compose([still(ANN, 0, 1)], 1))
    events = feed(pipeline, frames[:15] + [frame[:400, :500] for frame in frames[15:]])
    events += feed(pipeline, [frames[0][:1, :1]] * 5, start=1)
    assert story(events) == [("identity", "Ann")]


@pytest.mark.parametrize("working_calls", range(4))
def test_a_detector_may_fail_at_any_step(pipeline, stages, monkeypatch, working_calls):
    plugin, faults = stages.detector.plugin, stages.detector.guard.faults
    answers = iter([plugin.detect] * working_calls)
    monkeypatch.setattr(plugin, "detect", lambda *arguments: next(answers)(*arguments))
    play(pipeline, [still(STRANGER, 0, 4)], 4)
    assert stages.detector.guard.faults > faults
    assert pipeline.visits == []


def test_forgetting_someone_takes_their_name_off_an_open_visit(pipeline, matcher):
    play(pipeline, [still(ANN, 0, 1)], 1)
    matcher.remove("ann")
    assert story(pipeline.reconsider(1)) == [("identity", "stranger")]


def test_a_day_long_visit_gives_few_more_chances_than_a_short_one():
    evidence = Evidence()
    admitted = [time for time in range(0, 86400, 3) if evidence.offer(Sample(time, 1, {}))]
    assert len(admitted) < 50
    assert len(evidence) == 8
