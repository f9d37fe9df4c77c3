"""The gallery checks faces, and not just names."""

import shutil

import pytest

from recognd import RecogndError
from tests.gallery.helpers import counts, enroll, named, sample
from tests.support import ANN, BOB, CAT, OTHER_STRANGER, STRANGER


def refused(replies):
    return [reply["file"].rpartition("/")[2] for reply in replies if "error" in reply]


@pytest.mark.parametrize("place", [0, 4])
def test_someone_elses_photo_is_refused_wherever_it_comes(home, place):
    photos = [home.photo(ANN, number) for number in range(1, 5)]
    photos.insert(place, stray := home.photo(STRANGER, 1))
    replies = home.json("enroll", "Ann", *photos)
    assert refused(replies) == [stray.name]
    assert replies[place]["code"] == "unlike_person"


def test_a_later_photo_of_someone_else_needs_force(control):
    enroll(control, "Ann", ANN)
    with pytest.raises(RecogndError, match="does not look like Ann"):
        control.enroll("Ann", sample(STRANGER, 1))
    assert counts(control) == {"Ann": 3}
    control.enroll("Ann", sample(STRANGER, 1), force=True)
    assert counts(control) == {"Ann": 4}


def test_folders_of_several_people_enrol_nobody(home):
    folders = {
        "Ann": [(ANN, 1), (ANN, 2), (ANN, 3)],
        "Mixed": [(who, n) for who in (BOB, STRANGER, OTHER_STRANGER) for n in (1, 2)],
        "train": [(CAT, 1)],
    }
    for name, photos in folders.items():
        (folder := home.folder / "tree" / name).mkdir(parents=True)
        for photo in photos:
            shutil.move(home.photo(*photo), folder)
    output = home.run("enroll", "--tree", home.folder / "tree", status=1).stdout
    assert "seem to show several people" in output
    assert "Frigate" in output
    assert [person["name"] for person in home.json("people")] == ["Ann"]


@pytest.mark.parametrize(("other", "people"), [(BOB, {"Ann": 3, "Ann (2)": 3}), (ANN, {"Ann": 6})])
def test_an_import_joins_namesakes_only_if_they_are_one_face(home, control, other, people):
    enroll(control, "Ann", other, (4, 5, 6))
    home.run("export", backup := home.folder / "backup.db")
    control.forget("Ann")
    enroll(control, "Ann", ANN)
    assert ("imported as Ann (2)" in home.run("import", backup, "-y").stdout) == (other == BOB)
    home.run("import", backup, "-y")
    assert counts(control) == people
    assert named(control, ANN) == "Ann"
