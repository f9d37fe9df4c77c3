"""What users are told about real people, with the models that users get."""

from collections import Counter
from contextlib import closing

import cv2
import numpy as np
import pytest

from recognd.capture.video import VideoFile
from recognd.engine.replay import replay_together
from recognd.gallery.enrolment import from_portrait, pooled
from recognd.protocol.person import Person
from recognd.recognition.matcher import Matcher
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stages import Stages
from recognd.settings.file import load_settings

RESIDENTS, STRANGERS = range(1, 9), range(9, 29)


def subjects(home, *arguments):
    """The largest face in each photo."""
    replies = home.json("identify", *arguments)
    return [max(reply["faces"], key=lambda face: face["box"][2]) for reply in replies]


def test_every_network_passes_its_hash_and_is_used(home):
    home.start()
    status = home.control.status()
    assert status["detector"] == "yunet"
    assert "onnx" in status["extractors"]
    assert status["deciding"] == ["onnx"]
    assert "verdicts come from onnx" in home.run("config", "check").stdout
    assert "minifas" in status["liveness"]


def test_residents_are_named_from_other_photos_and_strangers_are_not(home, photo):
    home.start()
    for person in RESIDENTS:
        for number in (1, 2, 3):
            home.control.enroll(f"Resident {person}", photo(person, number))
    people = [*RESIDENTS, *STRANGERS]
    faces = subjects(home, *(photo(person, number) for person in people for number in (8, 12)))
    expected = [f"Resident {p}" if p in RESIDENTS else None for p in people for _ in range(2)]
    assert [face["name"] for face in faces] == expected


def test_a_signer_is_named_in_another_clip_and_a_stranger_is_not(home, assets):
    def named_in(clip):
        return {event.get("name") for event in home.json("replay", signers / clip)} - {None}

    signers = assets / "data/video/signers"
    home.run("enroll", "Cat", signers / "c/book.mkv")
    assert named_in("c/school.mkv") == {"Cat"}
    assert named_in("d/night.mkv") == set()


def test_live_faces_are_mostly_called_live_and_never_spoof(home, photo):
    faces = subjects(home, "--liveness", *(photo(person, 1) for person in range(1, 21)))
    answers = Counter(face["liveness"] for face in faces)
    assert answers["spoof"] == 0
    assert answers["live"] >= 15


def enrol(home, photo, people, numbers):
    home.start()
    for person in people:
        for number in numbers:
            home.control.enroll(f"Resident {person}", photo(person, number))


def hazy(picture):
    return picture // 7 + 25


def smeared(picture):
    return cv2.blur(picture, (13, 1))


@pytest.mark.parametrize("spoil", [hazy, smeared])
def test_r9_r10_a_dim_or_smeared_face_gives_what_evidence_it_has(home, photo, spoil):
    enrol(home, photo, RESIDENTS, (1, 2, 3))
    files = [home.folder / f"{person}.png" for person in range(1, 17)]
    for person, file in enumerate(files, 1):
        cv2.imwrite(str(file), spoil(cv2.imread(str(photo(person, 4)))))
    faces = subjects(home, *files)
    own = [face["name"] == f"Resident {at}" for at, face in enumerate(faces[:8], 1)]
    assert sum(own) >= 6
    assert "stranger" not in {face["verdict"] for face in faces[:8]}
    assert {face["name"] for face in faces[8:]} == {None}


def test_r12_strangers_are_called_so_among_many_who_have_one_photo_each(home, photo):
    enrol(home, photo, range(1, 43), [1])
    faces = subjects(home, *(photo(person, n) for person in range(43, 51) for n in range(1, 9)))
    verdicts = Counter(face["verdict"] for face in faces)
    assert verdicts["known"] == 0
    assert verdicts["stranger"] >= 0.7 * len(faces)


def test_r14_a_photo_that_shows_one_person_twice_names_the_better_face(home, photo):
    enrol(home, photo, [1], (1, 2, 3))
    twice = np.hstack([cv2.imread(str(photo(1, number))) for number in (8, 1)])
    cv2.imwrite(str(home.folder / "twice.png"), twice)
    [reply] = home.json("identify", home.folder / "twice.png")
    worse, better = sorted(reply["faces"], key=lambda face: face["score"])
    assert (worse["verdict"], better["name"]) == ("unsure", "Resident 1")
    assert worse["score"] > 3.72
    ranked = home.control.rank(home.folder / "twice.png")
    assert sorted(face["people"][0]["named"] for face in ranked) == [False, True]


def test_r11_most_who_are_enrolled_from_a_visit_are_named_when_it_happens_again(home, assets):
    stages = Stages(load_settings(home.config))
    matcher, visits = Matcher(stages.members, 0.001), []

    def names():
        pipeline = Pipeline("door", stages, matcher, on_departure=visits.append)
        with closing(VideoFile(assets / "data/video/walk-up-and-pause.mp4")) as video:
            events = list(replay_together(video, [pipeline]))
        return {event.name for event in events if event.type == "identity"} - {None}

    assert names() == set()
    for number, visit in enumerate(visits):
        faces = pooled([from_portrait(portrait, stages) for _, portrait in visit.portraits])
        if not matcher.match(faces).person:
            matcher.put(Person(str(number), str(number)), faces)
    assert len(matcher) == 3
    assert len(names()) >= 2  # one face is so unfamiliar that it pays for most of its likeness
