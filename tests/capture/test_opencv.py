"""USB cameras, against a stand-in for OpenCV's V4L2 capture. No test has real hardware."""

import cv2
import pytest

from recognd import settings
from recognd.capture.opencv import MJPG
from recognd.capture.sources import open_source
from recognd.protocol.errors import Unavailable

YUYV = cv2.VideoWriter.fourcc(*"YUYV")
RAW_MODES = {(640, 480): 30, (1280, 720): 10}
COMPRESSED_MODES = {(640, 480): 30, (1280, 720): 30, (1920, 1080): 30}


class Webcam:
    """Like a driver, it settles for the nearest mode that it has, and says so only if asked."""

    def __init__(self, modes):
        self.modes, self.asked = modes, {cv2.CAP_PROP_FOURCC: YUYV}

    def isOpened(self):
        return True

    def set(self, key, value):
        if key != cv2.CAP_PROP_FOURCC or value in self.modes:
            self.asked[key] = value

    def get(self, key):
        modes = self.modes[pixel_format := self.asked[cv2.CAP_PROP_FOURCC]]
        size = min(modes, key=lambda s: abs(s[0] - self.asked.get(cv2.CAP_PROP_FRAME_WIDTH, 0)))
        return {
            cv2.CAP_PROP_FOURCC: pixel_format,
            cv2.CAP_PROP_FRAME_WIDTH: size[0],
            cv2.CAP_PROP_FRAME_HEIGHT: size[1],
            cv2.CAP_PROP_FPS: min(modes[size], self.asked.get(cv2.CAP_PROP_FPS, 30)),
        }[key]

    def release(self):
        pass


@pytest.mark.parametrize(
    ("compressed", "options", "chosen"),
    [
        (COMPRESSED_MODES, {}, YUYV),
        (COMPRESSED_MODES, {"width": 1280, "height": 720}, MJPG),
        (COMPRESSED_MODES, {"width": 1280, "height": 720, "frame_rate": 10}, YUYV),
        (COMPRESSED_MODES, {"width": 1920, "height": 1080, "frame_rate": 5}, MJPG),
        ({(640, 480): 30}, {"width": 1280, "height": 720}, YUYV),
        (None, {"width": 1920, "height": 1080}, YUYV),
    ],
)
def test_mjpg_is_asked_for_where_it_gives_the_size_and_rate(
    monkeypatch, compressed, options, chosen
):
    webcam = Webcam({YUYV: RAW_MODES} | ({MJPG: compressed} if compressed else {}))
    monkeypatch.setattr(cv2, "VideoCapture", lambda *what: webcam)
    open_source(settings.Camera(source="/dev/null", **options))
    assert webcam.get(cv2.CAP_PROP_FOURCC) == chosen


def test_a_link_to_a_device_is_followed_afresh_each_time_that_it_is_opened(tmp_path, monkeypatch):
    opened, unopened = [], cv2.VideoCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *what: opened.append(what) or unopened)
    link = tmp_path / "by-id"
    for device in ("/dev/null", "/dev/zero"):
        link.symlink_to(device)
        with pytest.raises(Unavailable, match="is busy, or is not a camera"):
            open_source(settings.Camera(source=str(link)))
        link.unlink()
    assert opened == [("/dev/null", cv2.CAP_V4L2), ("/dev/zero", cv2.CAP_V4L2)]


def test_a_pipeline_says_that_it_needs_gstreamer(monkeypatch):
    monkeypatch.setattr(cv2.videoio_registry, "getStreamBackends", lambda: [cv2.CAP_FFMPEG])
    with pytest.raises(Unavailable, match="without GStreamer"):
        open_source(settings.Camera(source="opencv:videotestsrc ! appsink"))
