"""Liveness, from a check's evidence to events, with a check that says what it is told."""

import pytest

from recognd.demo.clip import Appearance, compose
from recognd.host.guard import GuardedLiveness
from recognd.plugin import Context, LivenessCheck
from recognd.protocol.events import CameraState
from recognd.protocol.person import Person
from recognd.recognition.liveness import liveness_of_still
from recognd.recognition.matcher import Matcher
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stages import Stages
from recognd.recognition.strangers import Strangers
from recognd.settings import Settings
from recognd.vision.samples import sample_photo
from tests.support import ANN, STRANGER

RATE = 15


class Told(LivenessCheck):
    name = "told"

    def look(self, frame, face, time, memory):
        memory["looks"] = memory.get("looks", 0) + 1
        return self.says(time, memory["looks"])


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("liveness")
    return Stages(Settings(state_dir=folder, runtime_dir=folder, models_dir=folder))


@pytest.fixture
def play(stages):
    matcher, strangers = Matcher(stages.members, 0.001), Strangers()
    faces = [stages.finder.in_photo(sample_photo(ANN, n))[0].pixels for n in range(1, 6)]
    matcher.put(Person("ann", "Ann"), stages.extract(faces))
    strangers.adopt(stages.members, 60)

    def play(says, policy="refuse-spoofs", seconds=2, who=ANN):
        stages.liveness = [GuardedLiveness(Told, Context())]
        stages.liveness[0].plugin.says = says
        pipeline = Pipeline("door", stages, matcher, strangers=strangers, liveness=policy)
        events = []
        for index, frame in enumerate(compose([Appearance(who, 1, 0, seconds)], seconds, RATE)):
            events += pipeline.process(frame, index / RATE)
        events += pipeline.interrupt(CameraState.OFFLINE, seconds)
        return [event for event in events if hasattr(event, "visit")]

    play.strangers = strangers
    return play


def story(events):
    return [(event.name or event.verdict, event.liveness) for event in events]


@pytest.mark.parametrize(
    ("evidence", "policy", "outcome"),
    [
        (1.5, "refuse-spoofs", ("Ann", "live")),
        (0.5, "refuse-spoofs", ("Ann", "unknown")),
        (-0.9, "refuse-spoofs", ("Ann", "unknown")),
        (-1.2, "refuse-spoofs", ("unsure", "spoof")),
        (1.2, "require-live", ("Ann", "live")),
        (0.5, "require-live", ("unsure", "unknown")),
        (-1.2, "require-live", ("unsure", "spoof")),
        (-1.2, "off", ("Ann", "unknown")),
    ],
)
def test_the_setting_decides_what_each_answer_allows(play, evidence, policy, outcome):
    assert story(play(lambda *_: evidence, policy)) == [outcome] * 2


def test_a_lock_gives_motion_time_to_object(play):
    [usual, _], [strict, _] = (
        play(lambda *_: 2, each) for each in ("refuse-spoofs", "require-live")
    )
    assert usual.time < 0.3 < 0.6 <= strict.time <= 1


def test_one_bad_look_is_no_spoof(play):
    events = play(lambda time, looks: -1.4 if looks == 1 else 0.5)
    assert story(events) == [("Ann", "unknown")] * 2


def test_trying_on_does_not_find_the_frame_that_passes(play):
    events = play(lambda time, looks: 0.3 if looks <= 4 else 2, "require-live", seconds=8)
    assert story(events) == [("unsure", "unknown")] * 2


def test_looks_that_tell_nothing_use_up_no_chance(play):
    events = play(lambda time, looks: 0 if looks <= 5 else 1.2, "require-live", seconds=5)
    assert story(events) == [("Ann", "live")] * 2


def test_a_spoof_stays_one(play):
    events = play(lambda time, looks: -2 if looks <= 2 else 2, seconds=5)
    assert story(events) == [("unsure", "spoof")] * 2


@pytest.mark.parametrize(
    ("later", "policy", "outcome"),
    [(-2, "refuse-spoofs", ("unsure", "spoof")), (-0.5, "require-live", ("unsure", "unknown"))],
)
def test_a_name_is_withdrawn_when_a_photo_takes_the_faces_place(play, later, policy, outcome):
    events = play(lambda time, looks: 2 if time < 1 else later, policy, seconds=7)
    assert story(events) == [("Ann", "live"), outcome, outcome]


@pytest.mark.parametrize(("evidence", "learned"), [(0, 1), (-2, 0)])
def test_a_spoof_is_not_remembered_as_a_stranger(play, evidence, learned):
    play(lambda *_: evidence, who=STRANGER)
    assert len(play.strangers) == learned


@pytest.mark.parametrize("says", [lambda *_: 1 / 0, lambda *_: float("nan")])
def test_a_check_that_fails_vouches_for_nobody(play, says):
    assert story(play(says, "require-live")) == [("unsure", "unknown")] * 2


@pytest.mark.parametrize(("evidence", "answer"), [(1, "live"), (0.9, "unknown"), (-1, "spoof")])
def test_one_look_decides_a_still(stages, evidence, answer):
    check, photo = GuardedLiveness(Told, Context()), sample_photo(ANN, 1)
    check.plugin.says = lambda *_: evidence
    [face] = stages.finder.in_photo(photo)
    assert liveness_of_still([check], photo, face.detection) == answer
