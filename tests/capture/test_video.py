"""Whatever way a video is stored, it gives the same upright picture and the same names."""

import subprocess
from contextlib import closing

import cv2
import numpy as np
import pytest

from recognd import settings
from recognd.capture.pictures import pictures_of
from recognd.capture.sources import open_source
from recognd.capture.video import VideoFile
from recognd.demo.clip import Appearance, compose
from recognd.plugin import Box
from recognd.protocol.errors import Unavailable
from recognd.vision.geometry import sample_grey, window
from tests.capture.films import H264, encode
from tests.support import ANN, program
from tests.vision.door import story

FRAMES = list(compose([Appearance(ANN, 1, 0, 1, 200, 200)], 0.4, 15))
for _frame in FRAMES:
    _frame[300:, 400:] = (200, 40, 90)
    _frame[:100, 500:] = (30, 220, 250)
INTERLACED = f"{H264} -vf setfield=tff -flags +ildct+ilme"
WAYS = {
    "plain.mp4": H264,
    "latin-1-title.mkv": f"{H264} -metadata title=T\udcfcr",
    "interlaced.mp4": INTERLACED,
    "interlaced-mpeg2.ts": "-c:v mpeg2video -q:v 2 -vf setfield=bff -flags +ildct+ilme",
    "wide-pixels.mp4": f"{H264} -vf scale=320:480,setsar=2",
    "tall-pixels.mkv": f"{H264} -vf scale=640:240,setsar=1/2",
    "10-bit.mp4": f"{H264}10le",
    "full-range.mp4": f"{H264} -vf scale=out_range=full -color_range pc",
    "10-bit-full-range.mp4": f"{H264}10le -vf scale=out_range=full -color_range pc",
    "bt709.mp4": f"{H264} -vf scale=out_color_matrix=bt709 -colorspace bt709",
    "no-clock.h264": "-c:v libx264 -preset veryfast -pix_fmt yuv420p",
    "reordered.avi": "-c:v libx264 -preset veryfast -pix_fmt yuv420p",
    "h265.mp4": "-c:v libx265 -preset ultrafast -x265-params log-level=none -pix_fmt yuv420p",
    "mjpeg.avi": "-c:v mjpeg -q:v 3 -pix_fmt yuvj422p",
    "av1.mkv": "-c:v libaom-av1 -usage realtime -cpu-used 8 -pix_fmt yuv420p",
    "rgb.mkv": "-c:v ffv1 -pix_fmt bgr0",
}


def difference(frame, expected):
    assert frame.shape == expected.shape
    blurred = (cv2.blur(np.asarray(image), (5, 5)).astype(int) for image in (frame, expected))
    return np.percentile(np.abs(np.subtract(*blurred)), 97)


def first_frame(source, **options):
    with closing(open_source(settings.Camera(source=str(source), **options))) as feed:
        assert feed.grab()
        return feed.retrieve()


@pytest.mark.parametrize("name", WAYS)
def test_every_encoding_gives_the_picture_and_the_name(door, tmp_path, name):
    clip = encode(tmp_path / name, FRAMES, WAYS[name])
    assert difference(first_frame(clip), FRAMES[0]) <= 5
    assert story(door.replay(clip)) == ["+Ann", "-Ann"]


def test_interlaced_video_is_right_with_the_opencv_prefix_too(door, tmp_path):
    source = f"opencv:{encode(tmp_path / 'interlaced.mp4', FRAMES, INTERLACED)}"
    assert difference(first_frame(source), FRAMES[0]) <= 5
    assert story(door.replay(source)) == ["+Ann", "-Ann"]


def test_the_fields_of_something_that_moves_leave_no_comb(tmp_path):
    woven = FRAMES[0].copy()
    woven[1::2] = np.roll(woven, 30, axis=1)[1::2]
    frame = first_frame(encode(tmp_path / "a.mp4", [woven], INTERLACED))
    assert difference(*(sample_grey(image, 640, 480) for image in (frame, FRAMES[0]))) <= 5


@pytest.mark.parametrize(
    ("lying", "rotate"), [("transpose=2", 90), ("hflip,vflip", 180), ("transpose=1", 270)]
)
def test_a_turned_camera_gives_boxes_in_the_upright_picture(door, tmp_path, lying, rotate):
    clip = encode(tmp_path / "turned.mp4", FRAMES, f"{H264} -vf {lying}")
    assert difference(first_frame(clip, rotate=rotate), FRAMES[0]) <= 5
    _, identity, *_ = door.replay(clip, rotate=rotate)
    assert identity.name == "Ann"
    assert Box(*identity.box).centre == pytest.approx((200, 230), abs=20)


@pytest.mark.parametrize(
    ("squeeze", "options"),
    [
        ("scale=320:480,setsar=1", {"aspect": 2}),
        ("scale=320:480,setsar=2", {"aspect": 2}),
        ("scale=640:240,setsar=1", {"aspect": 0.5}),
        ("setsar=2", {"aspect": 1}),
        ("transpose=2,scale=240:640,setsar=1", {"aspect": 2, "rotate": 90}),
    ],
)
def test_aspect_overrules_the_stream_and_comes_before_the_turn(tmp_path, squeeze, options):
    clip = encode(tmp_path / "a.mp4", FRAMES, f"{H264} -vf {squeeze}")
    assert difference(first_frame(clip, **options), FRAMES[0]) <= 5


def test_the_turn_that_a_phone_notes_is_applied(tmp_path):
    lying = encode(tmp_path / "lying.mp4", FRAMES, f"{H264} -vf transpose=1")
    ffmpeg, noted = [program("ffmpeg"), "-v", "error"], tmp_path / "noted.mp4"
    newer = [*ffmpeg, "-display_rotation", "90", "-i", lying, "-c", "copy", noted]
    older = [*ffmpeg, "-i", lying, "-c", "copy", "-metadata:s:v", "rotate=90", noted]
    assert any(subprocess.run(each, capture_output=True).returncode == 0 for each in (newer, older))
    assert difference(first_frame(noted), FRAMES[0]) <= 5


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("size", ["640:480", "333:251"])
def test_any_window_of_an_unconverted_frame_is_that_of_the_converted_one(tmp_path, rotate, size):
    clip = encode(tmp_path / "a.mkv", FRAMES[:1], f"-c:v ffv1 -pix_fmt yuv420p -vf scale={size}")
    frame = first_frame(clip, rotate=rotate)
    converted, random = np.asarray(frame), np.random.default_rng(0)
    for _ in range(200):
        box = Box(*random.uniform(-200, 700, 2), *random.uniform(1, 600, 2))
        scale = 2 ** random.uniform(-4, 1)
        lazy, eager = (window(image, box, scale).astype(int) for image in (frame, converted))
        assert np.median(np.abs(lazy - eager)) <= 2
    grey = [sample_grey(image, 80, 60).astype(int) for image in (frame, converted)]
    assert np.abs(np.subtract(*grey)).mean() < 1.5


def test_a_damaged_stretch_is_passed_over(door, tmp_path):
    clip = encode(tmp_path / "a.ts", FRAMES * 8, f"{H264} -g 6")
    content = bytearray(clip.read_bytes())
    content[len(content) // 3 : len(content) // 3 + 3000] = bytes(range(250)) * 12
    clip.write_bytes(content)
    *_, last = events = door.replay(clip)
    assert story(events)[0] == "+Ann"
    assert last.time > 3


@pytest.mark.parametrize("name", ["long.mp4", "long.ts"])
def test_enrolment_takes_frames_from_the_whole_of_a_long_video(tmp_path, name):
    levels = (np.full_like(FRAMES[0], level) for level in range(20, 220, 2))
    pictures = pictures_of(encode(tmp_path / name, levels, f"{H264} -g 4 -s 64x48", rate=2))
    taken = [picture["bgr"][0] for picture in pictures]
    assert len(taken) >= 15
    assert np.diff([20, *taken, 218]).max() < 25


def test_a_file_without_video_is_refused(tmp_path):
    silence = "-v", "error", "-f", "lavfi", "-i", "anullsrc", "-t", "1"
    subprocess.run([program("ffmpeg"), *silence, tmp_path / "sound.wav"], check=True)
    (tmp_path / "noise.mp4").write_bytes(bytes(range(256)))
    for name, reason in {"sound.wav": "holds no video", "noise.mp4": "not a video"}.items():
        with pytest.raises(Unavailable, match=reason):
            VideoFile(tmp_path / name)
