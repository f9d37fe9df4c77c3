"""The thread behind every kind of source."""

import threading
import time

import numpy as np
import pytest

from recognd import settings
from recognd.capture import camera as cameras
from recognd.capture import pulse
from recognd.capture.camera import Camera
from recognd.capture.feed import Feed
from recognd.capture.pulse import Pulse
from tests.support import wait_for


class Numbered(Feed):
    def __init__(self, wait=lambda: time.sleep(0.01), decodes=True):
        super().__init__()
        self.number, self.retrieved, self.wait, self.decodes = 0, 0, wait, decodes

    def grab(self):
        self.wait()
        self.number += 1
        return True

    def retrieve(self):
        self.retrieved += 1
        return np.full((2, 2, 3), self.number % 256, np.uint8) if self.decodes else None


@pytest.fixture
def start():
    started = []

    def start(*feeds, notify=lambda: None, **more):
        queue = iter(feeds)
        options = settings.Camera(source=0)
        started.append(Camera("door", options, lambda doze: next(queue), notify, **more))
        return started[-1]

    yield start
    for camera in started:
        camera.stop()


@pytest.fixture
def impatient(monkeypatch):
    for name in ("STALLED_AFTER", "SLOWEST_GAP", "SECONDS_TO_OPEN"):
        monkeypatch.setattr(pulse, name, 0.1)
    monkeypatch.setattr(cameras, "SECONDS_TO_CLOSE", 0.01)


def supervise(camera):
    camera.outage(time.monotonic())
    return camera.take()


def test_when_processing_is_slower_than_the_camera_the_newest_frame_is_the_one_taken(start):
    released, delivered = threading.Semaphore(0), threading.Semaphore(0)
    camera = start(Numbered(released.acquire), notify=delivered.release)
    for newest in (10, 20, 30):
        released.release(10)
        for _ in range(10):
            assert delivered.acquire(timeout=30)
        assert camera.take().pixels[0, 0, 0] == newest
        assert camera.take() is None
    assert (camera.frames, camera.dropped) == (30, 27)
    camera.stop()
    released.release()


def test_frames_that_are_not_wanted_are_not_converted(start):
    camera = start(feed := Numbered())
    wait_for(camera.take)
    camera.handled(time.monotonic() + 1000, quiet=False)
    wait_for(lambda seen=feed.number: feed.number > seen + 1)
    retrieved = feed.retrieved
    wait_for(lambda seen=camera.frames: camera.frames > seen + 10)
    assert feed.retrieved == retrieved


def test_a_stream_that_grabs_but_never_decodes_is_opened_again(start, impatient):
    camera = start(Numbered(decodes=False), Numbered())
    assert wait_for(lambda: supervise(camera)).pixels.shape == (2, 2, 3)


def test_a_source_that_hangs_is_opened_again_and_is_closed_if_it_ever_returns(start, impatient):
    released, closed = threading.Semaphore(1), threading.Event()
    hanging = Numbered(released.acquire)
    hanging.resources.callback(closed.set)
    camera = start(hanging, Numbered())
    wait_for(lambda: supervise(camera) and camera.connections == 2)
    assert not closed.is_set()
    released.release()
    assert closed.wait(30)
    assert camera.outage(time.monotonic()) is None


def test_a_source_that_always_hangs_leaks_only_so_many_threads(start, impatient):
    released = threading.Event()
    camera = start(*(Numbered(released.wait) for _ in range(100)))
    wait_for(lambda: supervise(camera) or "restart recognd" in (camera.problem or ""))
    threads = [thread for thread in threading.enumerate() if thread.name == "camera door"]
    assert len(threads) == cameras.MAX_STUCK_THREADS + 1
    released.set()
    wait_for(lambda: supervise(camera))


def test_a_camera_is_not_opened_until_the_one_that_it_replaces_is_closed(start):
    closed, order = threading.Event(), []
    slow = Numbered()
    slow.resources.callback(lambda: time.sleep(0.3) or closed.set())
    old = start(slow)
    wait_for(old.take)
    old.stop()
    wait_for(start(Numbered(lambda: order.append(closed.is_set())), replaces=[old]).take)
    assert order[0]


@pytest.mark.parametrize("gap", [5, 2.5, 1, 1 / 120])
def test_a_source_is_judged_at_its_own_rate(gap):
    beats = Pulse(0)
    for now in [0, 0.001, 0.002, *(np.arange(1, 20) * gap)]:  # it starts with a burst
        assert not beats.is_late(now)
        beats.beat(now)
    assert beats.is_late(now + max(3, 2 * gap) + 0.1)
    assert not beats.is_dead(now + 5.9)
    assert beats.is_dead(now + 20.1)
