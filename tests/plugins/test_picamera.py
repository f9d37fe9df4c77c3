"""The Pi camera source, against a stand-in for Picamera2. No test has real hardware."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from recognd.plugin import Context, Unavailable
from recognd_picamera import Picamera
from tests.plugins import picamera2_stand_in as stand_in
from tests.support import ANN, wait_for


@pytest.fixture(autouse=True)
def picamera2(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", stand_in)
    yield
    assert not stand_in.acquired


def camera(address="0", **options):
    return closing(Picamera(Context(table={"frame_rate": 120} | options), address))


def install_stand_in(home):
    (home.folder / "site").mkdir()
    (home.folder / "site/picamera2.py").write_text(f"from {stand_in.__name__} import Picamera2")
    home.env["PYTHONPATH"] += f":{Path(__file__).parents[2]}"


def test_frames_are_blue_green_red_and_their_buffers_go_back():
    with camera() as source:
        for count in range(1, 3 * stand_in.BUFFERS):
            assert source.grab()
            if count % 2:
                assert (source.retrieve() == stand_in.SCENE[count % len(stand_in.SCENE)]).all()


def test_size_and_mounting_are_options():
    with camera(width=320, height=200) as source:
        source.grab()
        upright = source.retrieve()
    with camera(width=320, height=200, upside_down=True) as source:
        source.grab()
        assert upright.shape == (200, 320, 3)
        assert (source.retrieve() == upright[::-1, ::-1]).all()


def test_a_loose_cable_ends_the_stream_and_frees_the_camera():
    with camera() as source:
        assert source.grab()
        stand_in.acquired[0].unplugged = True
        assert not source.grab()


def test_a_failed_start_frees_the_camera():
    with pytest.raises(RuntimeError, match="Configuration failed"):
        camera(width=8000)


@pytest.mark.parametrize(
    ("address", "reason"),
    [("front", "not a camera's number"), ("1", "no Pi camera 1"), ("0", "resource busy")],
)
def test_a_camera_that_cannot_be_opened_says_why(address, reason):
    with camera(), pytest.raises(Unavailable, match=reason):
        camera(address)


def test_attempts_on_a_busy_camera_leak_no_descriptors():
    with camera():
        before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
        for _ in range(20):
            with pytest.raises(Unavailable, match="in use"):
                camera()
        assert len(os.listdir("/proc/self/fd")) <= before  # noqa: PTH208


@pytest.mark.parametrize(
    ("options", "mode"),
    [
        ({"frame_rate": 30}, (1640, 1232)),
        ({"frame_rate": 30, "width": 1920, "height": 1080}, (1640, 1232)),
        ({"frame_rate": 15, "width": 1920, "height": 1080}, (3280, 2464)),
        ({"frame_rate": 90}, (640, 480)),
    ],
)
def test_the_sensor_mode_is_the_widest_that_gives_the_rate(options, mode):
    with camera(**options):
        assert stand_in.acquired[0].configuration["sensor"]["output_size"] == mode


def test_a_clash_with_numpy_2_says_how_to_mend_it(monkeypatch, tmp_path):
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.delitem(sys.modules, "picamera2")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(Unavailable, match=r"built for numpy 1.*pip install.*simplejpeg"):
        camera()


def test_a_reload_closes_the_camera_before_it_opens_it_again(home):
    install_stand_in(home)
    table = '[cameras.door]\nsource = "picamera:0"\n[plugins.picamera]\nframe_rate = 2\n'
    home.configure(table)
    daemon = home.start()
    for width in (320, 400):
        wait_for(lambda: home.control.status()["cameras"]["door"]["state"] == "online")
        home.configure(f"{table}width = {width}")
        home.control.reload()
    wait_for(lambda: home.control.status()["cameras"]["door"]["state"] == "online")
    assert home.control.snapshot("door")["width"] == 400
    assert "is it in use" not in daemon.log.read_text()


def test_without_the_library_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    for attempt in (camera, Picamera.probe):
        with pytest.raises(Unavailable, match=r"python3-picamera2.*--system-site-packages"):
            attempt()


def test_the_daemon_names_someone_through_it_and_imports_picamera2_no_sooner(home):
    home.enroll("Ann", ANN)
    install_stand_in(home)
    script = "import sys, recognd_picamera; sys.exit('picamera2' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], env=home.env, check=True)

    assert "640x480" in home.run("plugins", "check", "picamera:0").stdout
    home.configure('[cameras.door]\nsource = "picamera:0"')
    home.start()
    wait_for(lambda: [visit["name"] for visit in home.control.status()["present"]] == ["Ann"])
