"""Who is kept as a returning stranger, and which of a visit's faces is kept to show."""

import numpy as np
import pytest

from recognd.protocol.person import Person
from recognd.recognition import strangers as module
from recognd.recognition.evidence import Sample
from recognd.recognition.matcher import Matcher
from recognd.recognition.portraits import best_portraits, with_another
from recognd.recognition.stages import Stages
from recognd.recognition.strangers import Strangers
from recognd.recognition.visit import Visit
from recognd.settings import Settings
from recognd.vision.samples import sample_photo
from tests.support import ANN, BOB, CAT, STRANGER


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    return Stages(Settings(state_dir=folder, runtime_dir=folder, models_dir=folder))


class Door:
    def __init__(self, stages):
        self.stages, self.gallery = stages, Matcher(stages.members, 0.001)
        self.strangers = Strangers()
        self.strangers.adopt(stages.members, lifetime=100)

    def face(self, person):
        return self.stages.finder.in_photo(sample_photo(person, 1))[0].pixels

    def visit(self, person, time=0, is_forgotten=False):
        visit = Visit("door", time, None)
        visit.is_forgotten = is_forgotten
        visit.add(Sample(time, 1, self.stages.extract([self.face(person)])), self.gallery)
        return self.judge(visit)

    def judge(self, visit):
        visit.weigh(self.gallery)
        visit.judge(self.gallery.threshold, is_over=True)
        self.strangers.admit(visit, self.gallery)
        return visit


@pytest.fixture
def door(stages):
    return Door(stages)


def test_strangers_are_bounded_in_number_and_age(door, monkeypatch):
    monkeypatch.setattr(module, "MAX_STRANGERS", 2)
    ann, bob, _, cat = (
        door.visit(*call).visitor for call in ((ANN, 0), (BOB, 1), (ANN, 2), (CAT, 3))
    )
    assert [bool(door.strangers.get(each)) for each in (ann, bob, cat)] == [True, False, True]
    door.strangers.expire(101)
    assert len(door.strangers.get(ann).calls) == 1
    door.strangers.expire(104)
    assert len(door.strangers) == 0
    assert door.visit(ANN, 105).visitor not in (ann, None)


def test_nothing_stays_of_a_visit_that_gets_a_name_or_was_forgotten(door):
    visit = door.visit(ANN)
    assert visit.visitor
    door.gallery.put(Person("ann", "Ann"), visit.evidence.vectors())
    assert door.judge(visit).facts().name == "Ann"
    assert visit.visitor is None
    assert door.visit(STRANGER, is_forgotten=True).visitor is None
    assert len(door.strangers) == 0


def test_someone_who_is_like_two_residents_is_no_stranger(door):
    for name in ("Ann", "Annie"):
        door.gallery.put(Person(name, name), door.stages.extract([door.face(ANN)]))
    visit = door.visit(ANN)
    assert (visit.facts().verdict, visit.visitor) == ("unsure", None)


def test_a_face_behind_a_hand_is_not_the_best_picture_however_sharp(door):
    visit, face = Visit("door", 0, None), door.face(ANN)
    covered = face.copy()
    covered[72:, 20:70] = 190
    looks = [("covered", 110, covered)]
    looks += [("clear", 100 - shift, np.roll(face, shift, axis=1)) for shift in range(3)]
    for time, (label, merit, pixels) in enumerate(looks):
        sample = Sample(time, merit, door.stages.extract([pixels]))
        visit.evidence.offer(sample)
        visit.portraits = with_another(visit.portraits, (sample, label))
    best = best_portraits(visit.portraits, visit.evidence.samples, door.gallery)
    assert [label for _, label in best] == ["clear"] * 3
