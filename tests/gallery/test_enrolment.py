"""Which faces are enrolled, and the reasons given for the others."""

import cv2
import numpy as np
import pytest

from recognd.demo.clip import Appearance, write_clip
from recognd.protocol.errors import RecogndError
from recognd.vision.samples import sample_photo
from tests.gallery.helpers import counts, enroll, named, one_line, png, present, sample, scene
from tests.support import ANN, BOB, CAT, STRANGER, wait_for


def shrunk(factor):
    small = cv2.resize(sample_photo(ANN, 1), None, None, factor, factor, cv2.INTER_AREA)
    return cv2.copyMakeBorder(small, 20, 20, 20, 20, cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (shrunk(0.4), "too small"),
        (cv2.resize(shrunk(0.25), None, None, 8, 8, cv2.INTER_CUBIC), "scaled up|blurred"),
        (cv2.resize(shrunk(0.25), None, None, 8, 8, cv2.INTER_NEAREST), "scaled up|blurred"),
        (cv2.GaussianBlur(shrunk(1), (0, 0), 3.5), "too soft|blurred"),
        (np.full((200, 200, 3), 128, np.uint8), "no face"),
    ],
    ids=["tiny", "scaled up", "scaled up in blocks", "blurred", "blank"],
)
def test_a_tiny_or_blurred_face_is_refused_with_the_reason(control, image, reason):
    with pytest.raises(RecogndError, match=reason):
        control.enroll("Ann", png(image))
    assert not control.people()


def test_a_messy_folder_gets_a_verdict_for_each_real_file_and_the_rest_is_enrolled(either):
    jpeg = cv2.imencode(".jpg", sample_photo(ANN, 3))[1].tobytes()
    litter = [".DS_Store", "Ann/.DS_Store", "Ann/._1.png", "Ann/Thumbs.db", "__MACOSX/Ann/x"]
    files = {
        "loose.png": sample(CAT, 1),
        "Ann/1.png": sample(ANN, 1),
        "Ann/cut.jpg": jpeg[: len(jpeg) // 2],
        "Ann/empty.jpg": b"",
        "Ann/holiday/2.png": sample(ANN, 2),
        "Ann/notes.txt": b"Ann is tall",
        "Bob/1.png": sample(BOB, 1),
    }
    tree = either.folder / "tree"
    for name, content in (files | dict.fromkeys(litter, b"\0\5\x16\7")).items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_bytes(content)

    verdicts = either.json("enroll", "--tree", tree)

    assert [verdict["file"] for verdict in verdicts] == [str(tree / name) for name in files]
    reasons = ["not in a person's folder", None, "damaged", "empty", None, "neither a photo", None]
    for verdict, reason in zip(verdicts, reasons, strict=True):
        assert reason in verdict["error"] if reason else verdict["added"] == 1
    assert [(p["name"], p["photos"]) for p in either.json("people")] == [("Ann", 2), ("Bob", 1)]


def test_a_person_with_no_usable_face_fails_the_command_and_the_others_are_enrolled(home):
    for name in ("Ann", "Bob"):
        (home.folder / "tree" / name).mkdir(parents=True)
    (home.folder / "tree/Bob/1.png").write_bytes(sample(BOB, 1))
    result = home.run("enroll", "--tree", home.folder / "tree", status=1)
    assert one_line(result) == "recognd: Ann got no usable face"
    assert "enrolled as Bob (1 face)" in result.stdout


def test_two_comparable_faces_are_refused_unless_one_is_chosen(control):
    pair = scene((ANN, 150, 1.3), (BOB, 480, 1.5))
    with pytest.raises(RecogndError, match=r"2 faces of similar size.*--face"):
        control.enroll("Ann", pair)
    with pytest.raises(RecogndError, match="no face 3"):
        control.enroll("Ann", pair, face=3)
    assert not control.people()

    control.enroll("Ann", pair, face=1)
    control.enroll("Bob", pair, face=2)
    assert (named(control, ANN), named(control, BOB)) == ("Ann", "Bob")


def test_someone_in_the_background_is_not_enrolled(control):
    control.enroll("Ann", scene((BOB, 100, 0.8), (ANN, 400, 2)))
    assert (named(control, ANN), named(control, BOB)) == ("Ann", None)


def test_a_photo_of_ann_offered_as_bob_is_refused_naming_her(control):
    enroll(control, "Ann", ANN)
    with pytest.raises(RecogndError, match="already enrolled as Ann"):
        control.enroll("Bob", sample(ANN, 1), force=True)
    another = scene((ANN, 300, 1.4))
    with pytest.raises(RecogndError, match="looks like Ann"):
        control.enroll("Bob", another)
    assert counts(control) == {"Ann": 3}
    assert control.enroll("Her twin", another, force=True)["added"] == 1


def test_the_same_photo_offered_twice_is_stored_once(control):
    again = cv2.imencode(".bmp", sample_photo(ANN, 1))[1].tobytes()
    assert [control.enroll("Ann", file)["added"] for file in (sample(ANN, 1), again)] == [1, 0]
    assert counts(control) == {"Ann": 1}


def test_a_video_gives_a_few_faces_of_its_main_person(home, control):
    cast = [Appearance(STRANGER, 1, 0, 0.3, 100, 100), Appearance(ANN, 1, 0.6, 3)]
    clip = write_clip(home.folder / "ann.avi", cast, 3, rate=6)
    assert control.enroll("Ann", clip)["added"] == 5
    assert control.enroll("Ann", clip)["added"] == 0
    assert (named(control, ANN), named(control, STRANGER)) == ("Ann", None)


def test_a_face_that_is_hidden_for_a_while_in_a_video_is_enrolled_without_those_frames(
    home, control
):
    cast = [Appearance(ANN, 1, 0, 3, 320, 320), Appearance(STRANGER, 1, 1, 2.2, 320, 320)]
    control.enroll("Ann", write_clip(home.folder / "ann.avi", cast, 3, rate=4))
    assert (named(control, ANN), named(control, STRANGER)) == ("Ann", None)


@pytest.mark.parametrize(
    ("cast", "reason"),
    [
        ([Appearance(ANN, 1, 0, 1), Appearance(BOB, 1, 1, 2)], "more than one person"),
        ([Appearance(ANN, 1, 0, 2, 150, 150), Appearance(BOB, 1, 0.5, 2, 480, 480)], "2 faces"),
        ([Appearance(ANN, 1, 1.4, 2, scale=0.29)], "too small"),
    ],
    ids=["in turn", "side by side", "briefly and far away"],
)
def test_a_video_that_leaves_doubt_is_refused(home, control, cast, reason):
    with pytest.raises(RecogndError, match=reason):
        control.enroll("Ann", write_clip(home.folder / "clip.avi", cast, 2, rate=4))


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
def test_enrolling_live_from_a_camera(home, running):
    home.configure(home.film([Appearance(ANN, 1, 0, 2, 320, 320)], 2))
    if running:
        home.start()
        home.listen().until("heartbeat", cameras={"door": "online"})
    [verdict] = home.json("enroll", "Ann", "--camera", "door", "--seconds", 1)
    assert verdict["added"] >= 1
    if running:
        wait_for(lambda: present(home) == ["Ann"])
    else:
        assert home.json("identify", home.photo(ANN, 1))[0]["faces"][0]["name"] == "Ann"


@pytest.mark.parametrize("detector", ["haar", "yunet"])
def test_photos_that_lie_with_no_note_of_it_are_turned_upright(
    home, yunet_models, detector, request
):
    home.configure(f'models_dir = "{yunet_models}"\n[recognition]\ndetector = "{detector}"')
    control = request.getfixturevalue("control")
    for name, person in (("Ann", ANN), ("Bob", BOB)):
        for number in range(1, 4):
            lying = np.rot90(sample_photo(person, number), number)
            assert control.enroll(name, png(lying))["added"] == 1
            assert control.enroll(name, sample(person, number))["added"] == 0
        assert named(control, person, 4) == name
