"""A real daemon, seen by a subscriber that has only pyzmq and msgpack."""

import signal
import time

import pytest

from recognd.demo.clip import Appearance
from tests.support import ANN, STRANGER, wait_for

PAIR = [Appearance(ANN, 7, 0, 3, 130, 170), Appearance(STRANGER, 1, 0, 3, 500, 460)]


@pytest.mark.parametrize("detector", ["haar", "yunet"])
def test_a_resident_is_named_and_a_stranger_is_not(home, detector, yunet_models):
    models = f'models_dir = "{yunet_models}"\n' if detector == "yunet" else ""
    home.configure(models + home.film(PAIR, 3))
    home.enroll("Ann", ANN)
    listener = home.listen()
    daemon = home.start()

    listener.until("heartbeat")
    both = ["known", "stranger"]
    wait_for(lambda: sorted(v["verdict"] for v in home.control.status()["present"]) == both)
    [status] = home.json("status")
    assert status["detector"] == detector
    present = sorted(status["present"], key=lambda visit: visit["box"][0])
    assert [(v["verdict"], v["name"]) for v in present] == [("known", "Ann"), ("stranger", None)]
    assert "Ann at door" in home.run("status").stdout

    daemon.send_signal(signal.SIGTERM)
    departure = listener.until("departure", name="Ann")
    assert departure["topic"] == "departure/door/"
    assert departure["v"] == 1
    assert departure["person"] == home.json("people")[0]["person"]
    assert departure["time"] == pytest.approx(time.time(), abs=30)
    listener.until("camera", state="offline")
    assert daemon.wait(10) == 0


def test_watch_prints_who_is_here(home):
    home.configure(home.film(PAIR[:1], 3))
    home.enroll("Ann", ANN)
    watcher = home.spawn("watch")
    daemon = home.start()
    wait_for(lambda: "Ann" in watcher.log.read_text())
    daemon.terminate()
    wait_for(lambda: "door: Ann left after" in watcher.log.read_text())


def test_a_missing_camera_is_one_line_and_the_others_go_on(home):
    home.configure('[cameras.gone]\nsource = "/dev/video-absent"\n' + home.film([], 1))
    daemon = home.start()
    home.listen().until("heartbeat", cameras={"gone": "offline", "door": "online"})
    assert daemon.log.read_text().count("/dev/video-absent does not exist") == 1
    assert "is offline: /dev/video-absent does not exist" in home.run("status").stdout


def test_status_without_a_daemon_says_so(home):
    assert "not running" in home.run("status", status=1).stderr
