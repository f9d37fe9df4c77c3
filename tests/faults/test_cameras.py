import base64
import hashlib
import json
import operator
import signal
import threading
import time
from collections import Counter

import cv2
import pytest

from benchmarks.soak import churn, usage_of
from recognd.demo.clip import Appearance, compose, write_clip
from tests.capture.rtsp import rtsp_server
from tests.capture.servers import http_server
from tests.gallery.helpers import enroll, present
from tests.support import ANN, wait_for

AT_THE_DOOR = [Appearance(ANN, 1, 0, 1, 320, 320)]


@pytest.fixture
def clip(home):
    return write_clip(home.folder / "ann.avi", AT_THE_DOOR, 1, rate=10)


def states(home):
    return {name: camera["state"] for name, camera in home.control.status()["cameras"].items()}


def test_an_rtsp_server_that_hangs_mid_stream_or_while_opening_and_then_returns(home, clip):
    with rtsp_server(home.folder, clip) as server:
        source = f'source = "rtsp://{server.address}"\n'
        other = f'[cameras.door]\n{source}[cameras.hall]\nsource = "ann.avi"\nloop = true\n'
        home.configure(other)
        listener, daemon = home.listen(), home.start()
        enroll(home.control, "Ann", ANN)
        wait_for(lambda: present(home) == ["Ann", "Ann"])

        server.send_signal(signal.SIGSTOP)
        home.configure(f"{other}[cameras.late]\n{source}")
        home.control.reload()
        listener.until("departure", camera="door", name="Ann")
        listener.until("camera", camera="door", state="stalled")
        # Both now hang while opening, and the clip is opened anew for each of its loops.
        wait_for(lambda: states(home) == {"door": "offline", "hall": "online", "late": "offline"})
        assert present(home) == ["Ann"]

        server.send_signal(signal.SIGCONT)
        wait_for(lambda: present(home) == ["Ann"] * 3)
        assert set(states(home).values()) == {"online"}

        server.send_signal(signal.SIGSTOP)
        time.sleep(0.5)  # for the cameras' threads to run out of frames, and block
        daemon.terminate()
        assert daemon.wait(2) == 0


def test_a_dead_camera_that_repeats_its_last_frame_is_stalled_and_its_visits_end(home, moody):
    home.configure(f'[cameras.door]\nsource = "lens:{ANN}"')
    moody.shorten("recognd.vision.scene", FROZEN_AFTER=1.0)
    listener = home.listen()
    home.start()
    wait_for(lambda: present(home))
    moody("sensor none")
    listener.until("camera", state="stalled")
    wait_for(lambda: not present(home))
    moody("")
    listener.until("camera", state="online")
    wait_for(lambda: present(home))


def test_a_cached_snapshot_that_comes_back_after_failures_is_no_new_arrival(home):
    frames = compose(AT_THE_DOOR, 1, rate=2)
    jpegs, failing = (
        [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames],
        threading.Event(),
    )

    def answer(request):
        request.reply(jpegs[0], status=503 if failing.is_set() else 200)

    home.enroll("Ann", ANN)
    with http_server(answer) as host:
        home.configure(f'[cameras.door]\nsource = "http://{host}/"\ninterval = 0.1')
        listener = home.listen()
        home.start()
        wait_for(lambda: present(home))
        for _ in range(2):
            failing.set()
            listener.until("camera", state="offline")
            failing.clear()
            assert listener.until("camera")["state"] == "stalled"
            assert not present(home)
        jpegs.reverse()
        wait_for(lambda: present(home) == ["Ann"])


def test_aspect_is_applied_to_every_kind_of_source(home, moody):
    narrow = cv2.imencode(".jpg", next(compose([], 1))[:, ::2])[1].tobytes()
    with http_server(lambda request: request.reply(narrow)) as host:
        sources = {"snapshot": f"http://{host}/", "push": "push", "plugin": f"lens:{ANN}"}
        tables = (
            f'[cameras.{name}{aspect}]\nsource = "{source}"\naspect = {aspect}\n'
            for name, source in sources.items()
            for aspect in (1, 2)
        )
        home.configure("".join(tables))
        home.start()
        wait_for(lambda: set(states(home).values()) == {"online"})
        for camera in ("push1", "push2"):
            home.control.submit(camera, narrow)
        for name in sources:
            plain, wide = (home.control.snapshot(f"{name}{aspect}") for aspect in (1, 2))
            assert (wide["width"], wide["height"]) == (2 * plain["width"], plain["height"])


def test_a_camera_that_is_absent_at_boot_or_comes_back_elsewhere_is_found_by_its_stable_path(
    home, clip
):
    """Files stand in for the device nodes, which a test cannot make."""
    link = home.folder / "usb-Acme-video-index0"
    home.configure(f'[cameras.door]\nsource = "{link}"\nloop = true')
    home.start()
    for node in ("video0", "video2"):
        wait_for(lambda: "does not exist" in str(home.control.status()["cameras"]["door"]))
        clip = clip.rename(home.folder / node)
        link.symlink_to(clip)
        wait_for(lambda: present(home))
        link.unlink()


def test_a_password_with_odd_characters_works_and_shows_nowhere(home, clip):
    passwords = {"ann": "Zq7p@ss%wo!rd", "bob": "Zq7 /#?+%41"}
    hashes = {
        user: "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
        for user, password in passwords.items()
    }
    (home.folder / "secret").write_text(passwords["bob"] + "\n")
    with rtsp_server(home.folder, clip, hashes) as server:
        plain = {"source": f"rtsp://{server.address}"}
        cameras = {
            "pasted": {"source": f"rtsp://ann:{passwords['ann']}@{server.address}"},
            "escaped": {"source": f"rtsp://ann:Zq7p%40ss%25wo%21rd@{server.address}"},
            "ambiguous": {"source": f"rtsp://bob:{passwords['bob']}@{server.address}"},
            "key": plain | {"username": "ann", "password": passwords["ann"]},
            "credential": plain | {"username": "bob", "password_credential": "secret"},
            "wrong": {"source": f"rtsp://ann:Zq7wr@ng!@{server.address}?token=Zq7"},
        }
        home.configure(
            "".join(
                f"cameras.{name}.{key} = {json.dumps(value)}\n"
                for name, table in cameras.items()
                for key, value in table.items()
            )
        )
        listener = home.listen()
        daemon = home.start({"CREDENTIALS_DIRECTORY": str(home.folder)})
        listener.until("heartbeat", cameras=dict.fromkeys(cameras, "online") | {"wrong": "offline"})
        wait_for(lambda: "check the address, path and password" in daemon.log.read_text())
        refusal = home.run("enroll", "Ann", "--camera", "wrong", status=1).stderr
        told = [home.run("status").stdout, home.control.status(), listener.seen, refusal]
    wait_for(lambda: set(states(home).values()) == {"offline"})
    assert "Zq7" not in str(told) + str(home.control.status()) + daemon.log.read_text()


def test_a_reload_revives_a_source_plugin_that_failed_to_load(home, moody):
    plugin = home.folder / "site" / "moody.py"
    source = plugin.read_text()
    plugin.write_text("import a_library_that_is_missing")
    home.configure(f'[cameras.door]\nsource = "moody:{ANN}"')
    home.start()
    wait_for(lambda: "a_library_that_is_missing" in str(home.control.status()["cameras"]))
    plugin.write_text(source.replace('name = "lens"', 'name = "moody"'))
    home.control.reload()
    wait_for(lambda: present(home))


def test_threads_and_descriptors_level_off_over_reconnects_enrolments_and_reloads(home):
    """Memory takes longer to show a trend: benchmarks/soak.py measures it."""
    home.configure(home.film(AT_THE_DOOR, 0.2))  # opened anew five times a second
    daemon = home.start()
    steps = churn(home, Counter())
    next(steps)
    wait_for(lambda: present(home))
    home.configure(home.film(AT_THE_DOOR, 0.2, camera="hall"))
    home.control.reload()
    wait_for(lambda: home.json("history"))  # its database is opened for the first departure
    before = max(usage_of(daemon.pid)[1:] for _ in range(20))
    for turn in range(8):
        next(steps)
        home.configure(home.film(AT_THE_DOOR, 0.2, camera=f"door{turn}"))
        home.control.reload()
    wait_for(lambda: all(map(operator.le, usage_of(daemon.pid)[1:], before)))


def test_thread_pools_stay_small_however_many_cores_the_host_has(home, yunet_models):
    """A container that is limited to one core still sees all of the host's."""
    home.configure(f'models_dir = "{yunet_models}"\n' + home.film(AT_THE_DOOR, 10, rate=5))
    home.env = {k: v for k, v in home.env.items() if not k.endswith(("_THREADS", "_THREADS_NUM"))}
    daemon = home.start()
    enroll(home.control, "Ann", ANN)
    wait_for(lambda: present(home))
    own = ["main", "gallery", "history", "camera", "ZeroMQ input and output", "ZeroMQ reaper"]
    own += ["events gate", "control gate", "a client's requests", "its replies"]
    assert usage_of(daemon.pid).threads <= len(own) + len(home.control.status()["plugins"])
