"""Liveness, from a check's evidence to events, with a check that says what it is told."""

import pytest

from recognd.demo.clip import Appearance, compose
from recognd.host.guard import GuardedLiveness
from recognd.plugin import Context, LivenessCheck
from recognd.protocol.events import CameraState
from recognd.protocol.person import Person
from recognd.recognition.liveness import LivenessState, of_stills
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

    def play(says, policy="refuse-spoofs", seconds=2, who=ANN, rate=RATE):
        stages.liveness = [GuardedLiveness(Told, Context())]
        stages.liveness[0].plugin.says = says
        pipeline = Pipeline("door", stages, matcher, strangers=strangers, liveness=policy)
        events = []
        for index, frame in enumerate(compose([Appearance(who, 1, 0, seconds)], seconds, rate)):
            events += pipeline.process(frame, index / rate)
        events += pipeline.interrupt(CameraState.OFFLINE, seconds)
        return [event for event in events if hasattr(event, "visit")]

    play.strangers = strangers
    return play


def story(events):
    return [(event.name or event.verdict, event.liveness) for event in events]


@pytest.mark.parametrize(
    ("evidence", "policy", "outcome"),
    [
        (0.5, "refuse-spoofs", ("Ann", "unknown")),
        (-0.9, "refuse-spoofs", ("unsure", "unknown")),
        (-1.2, "refuse-spoofs", ("unsure", "spoof")),
        (1.2, "require-live", ("Ann", "live")),
        (0.5, "require-live", ("unsure", "unknown")),
        (-1.2, "require-live", ("unsure", "spoof")),
        (-1.2, "off", ("Ann", "unknown")),
    ],
)
def test_the_setting_decides_what_each_answer_allows(play, evidence, policy, outcome):
    assert story(play(lambda *_: evidence, policy)) == [outcome] * 2


def test_l4_a_name_comes_first_and_another_identity_says_live(play):
    greeting, proof, departure = play(lambda *_: 2)
    assert story([greeting, proof, departure]) == [("Ann", "unknown"), *[("Ann", "live")] * 2]
    assert (greeting.repeat, proof.repeat) == (False, True)
    strict, _ = play(lambda *_: 2, "require-live")
    assert greeting.time < 0.2 < proof.time == strict.time < 0.5


def test_losing_live_is_an_identity_too(play):
    events = play(lambda time, looks: 2 if time < 1 else -0.5, seconds=7)
    assert story(events)[1:] == [("Ann", "live"), *[("Ann", "unknown")] * 2]


@pytest.mark.parametrize("rate", [2, RATE])
@pytest.mark.parametrize("policy", ["require-live", "refuse-spoofs"])
def test_l2_a_slow_camera_needs_as_many_looks_as_video(play, policy, rate):
    events = play(lambda time, looks: 1.1 if looks == 1 else -0.5, policy, 3, rate=rate)
    assert "live" not in {event.liveness for event in events}
    assert play(lambda *_: 1.1, policy, 3, rate=rate)[-1].liveness == "live"


@pytest.mark.parametrize("rate", [2, RATE, 30])
@pytest.mark.parametrize("first", [-0.5, 0.5])
def test_l3_a_spoof_whose_first_look_is_undecided_never_has_the_name(play, first, rate):
    events = play(lambda time, looks: first if looks == 1 else -1.5, rate=rate)
    assert story(events) == [("unsure", "spoof")] * 2


def test_live_is_earned_again_when_a_face_comes_to_match_somebody():
    check = GuardedLiveness(Told, Context())
    check.plugin.says = lambda time, looks: 2 if looks <= 3 else 0.5
    state, photo = LivenessState([check], "require-live"), sample_photo(ANN, 1)
    for time in range(3):
        state.look([check], photo, None, time)
    assert state.answer == "live"
    state.expect_name()
    assert state.due(2) == [check]
    for time in range(3, 9):
        state.look([check], photo, None, time)
        assert not state.allows_new_name


def test_one_bad_look_is_no_spoof(play):
    events = play(lambda time, looks: -1.4 if looks == 1 else 0.5)
    assert story(events) == [("Ann", "unknown")] * 2


def test_trying_on_does_not_find_the_frame_that_passes(play):
    events = play(lambda time, looks: 0.3 if looks <= 5 else 2, "require-live", seconds=8)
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
    assert story(events)[-3:] == [("Ann", "live"), outcome, outcome]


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
    assert of_stills([check], [(photo, face.detection)]).answer == answer
