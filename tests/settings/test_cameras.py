import pytest

from recognd.protocol.errors import RecogndError
from tests.settings.test_settings import DOOR, load

__all__ = ["load"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("rotate = 45", "line 3: cameras.door.rotate: give 0, 90, 180 or 270"),
        ("zone = [[0, 0], [1, 1]]", "line 3: cameras.door.zone: a polygon needs at least 3 points"),
        ("zone = []", "at least 3 points"),
        ("zone = [[0, 0], [640, 0], [640, 480]]", "in fractions of the picture"),
        ("zone = [[0, 0], [1, 0], [nan, 1]]", "in fractions of the picture"),
        ("zone = [[0, 0], [1, 0], [1]]", r"each point is \[x, y\]"),
        ("zone = [[0, 0], [0.5, 0.5], [1, 1]]", "on one line"),
        ("ignore = [[[0, 0], [1, 1]]]", "cameras.door.ignore: a polygon needs at least 3 points"),
        ("ignore = [[0, 0], [1, 0], [1, 1]]", "cameras.door.ignore.*expected a list"),
        ("aspect = 0", "cameras.door.aspect"),
        ("aspect = 16", "cameras.door.aspect"),
        ("interval = 0", "cameras.door.interval"),
    ],
)
def test_a_bad_value_is_refused_with_the_reason(load, line, reason):
    with pytest.raises(RecogndError, match=reason):
        load(DOOR + line)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("push", "push"),
        ("opencv:0", "opencv:0"),
        ("opencv:door.mp4", "opencv:{}/door.mp4"),
        ("opencv:v4l2src ! appsink", "opencv:v4l2src ! appsink"),
        ("opencv:rtsp://ann:p@ss@cam/a", "opencv:rtsp://ann:p@ss@cam/a"),
    ],
)
def test_only_a_source_that_is_a_file_starts_at_the_settings(load, tmp_path, written, meant):
    door = load(f'[cameras.door]\nsource = "{written}"\nca_file = "a.crt"').cameras["door"]
    assert (door.source, door.ca_file) == (meant.format(tmp_path), tmp_path / "a.crt")
