"""The installed command, from photos to a name in a video file and in an RTSP stream."""

import sys
from pathlib import Path

import pytest

from recognd.demo.clip import Appearance, compose
from tests.capture.films import encode
from tests.capture.rtsp import rtsp_server
from tests.support import ANN, wait_for


@pytest.fixture
def clip(home):
    """H.264 of Ann, who is enrolled from other photos."""
    home.command = [Path(sys.executable).with_name("recognd"), "--config", home.config]
    home.enroll("Ann", ANN)
    return encode(home.folder / "ann.mp4", compose([Appearance(ANN, 7, 0, 3)], 3, 15))


def test_a_resident_is_named_in_a_video_file(home, clip):
    events = home.json("replay", clip)
    assert [event["name"] for event in events if event["type"] == "departure"] == ["Ann"]


def test_a_resident_is_named_in_an_rtsp_stream(home, clip):
    with rtsp_server(home.folder, clip) as server:
        home.configure(f'[cameras.door]\nsource = "rtsp://{server.address}"\n')
        home.start()
        wait_for(lambda: "Ann at door" in home.run("status").stdout)
