"""What users are told about real people, with the models that users get."""

from collections import Counter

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
