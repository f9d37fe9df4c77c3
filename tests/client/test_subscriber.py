"""The client against a real daemon."""

import asyncio
import signal
import subprocess
import sys
from itertools import pairwise

import pytest

from recognd.client import (
    AsyncSubscriber,
    CameraChange,
    Departure,
    GalleryChange,
    Heartbeat,
    Identity,
    NotRunning,
    Silence,
    Subscriber,
    who_is_present,
)
from recognd.protocol import wire
from tests.docs.reader import ANN_AT_THE_DOOR, start_with_ann_at_the_door
from tests.support import ANN, PATIENCE, wait_for


def until(subscriber, kind, **fields):
    def matches():
        event = subscriber.receive(PATIENCE)
        wanted = isinstance(event, kind) and fields.items() <= vars(event).items()
        return event if wanted else None

    return wait_for(matches)


def names(visits):
    return [visit.name for visit in visits]


def test_a_subscriber_that_starts_first_sees_a_whole_visit(home):
    with Subscriber(home.runtime_dir) as subscriber:
        assert subscriber.receive(0) is None and not subscriber.connected
        daemon = home.start()
        assert until(subscriber, Heartbeat).cameras == {}
        home.enroll("Ann", ANN)
        enrolled = until(subscriber, GalleryChange, action="enrolled")
        home.configure(home.film(ANN_AT_THE_DOOR, seconds=2))
        home.control.reload()
        until(subscriber, CameraChange, camera="door", state="online")

        arrival = until(subscriber, Identity)
        assert (arrival.verdict, arrival.name, arrival.person) == ("known", "Ann", enrolled.person)
        assert names(subscriber.present) == ["Ann"]
        daemon.terminate()
        assert until(subscriber, Departure).visit == arrival.visit
        assert subscriber.present == []


def test_v3_a_late_subscriber_learns_at_once_who_is_present(home):
    start_with_ann_at_the_door(home)
    beats = []
    for _ in range(6):
        with Subscriber(home.runtime_dir) as late:
            beats.append(until(late, Heartbeat))
            assert names(late.present) == ["Ann"]
    # Each was answered by a heartbeat of its own, ahead of the regular ones.
    gaps = [later.time - earlier.time for earlier, later in pairwise(beats)]
    assert min(gaps) < wire.HEARTBEAT_SECONDS * 0.9
    assert names(who_is_present(home.runtime_dir)) == ["Ann"]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_v4_silence_is_noticed_and_the_client_catches_up(home, blow):
    daemon = start_with_ann_at_the_door(home)
    with Subscriber(home.runtime_dir) as subscriber:
        before = until(subscriber, Heartbeat)
        daemon.send_signal(blow)
        # Had it taken longer than three heartbeats, this would give up and return something else.
        while isinstance(event := subscriber.receive(3 * wire.HEARTBEAT_SECONDS), Heartbeat):
            pass
        assert isinstance(event, Silence)
        assert (subscriber.connected, subscriber.present) == (False, [])
        assert subscriber.receive(0.2) is None

        if blow == signal.SIGKILL:
            home.start()
        else:
            daemon.send_signal(signal.SIGCONT)
        wait_for(lambda: subscriber.receive(1) and names(subscriber.present) == ["Ann"])
        assert subscriber.connected
        assert (until(subscriber, Heartbeat).boot == before.boot) == (blow == signal.SIGSTOP)


def test_asyncio_follows_a_visit_and_a_crash_without_blocking_the_loop(home):
    daemon = start_with_ann_at_the_door(home)

    async def follow():
        async with AsyncSubscriber(home.runtime_dir, types=[Identity, Silence]) as subscriber:
            while not subscriber.connected:
                await subscriber.receive(0.05)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(subscriber.receive(), 0.05)
            assert names(subscriber.present) == ["Ann"]
            await asyncio.to_thread(home.control.rename, "Ann", "Anne")
            async for event in subscriber:
                if isinstance(event, Silence):
                    return subscriber.present
                seen.append(event.name)
                daemon.kill()

    seen = []
    assert asyncio.run(asyncio.wait_for(follow(), PATIENCE)) == []
    assert seen == ["Anne"]


def test_asking_who_is_present_needs_a_daemon(home):
    with pytest.raises(NotRunning, match="no heartbeat"):
        who_is_present(home.runtime_dir)


def test_the_client_needs_only_pyzmq_and_msgspec(home):
    script = """
import sys

class OnlyThese:
    def find_spec(self, name, path, target=None):
        if name.split(".")[0] not in {*sys.stdlib_module_names, "recognd", "zmq", "msgspec"}:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, OnlyThese())
from recognd.client import Control, Subscriber

print(type(Subscriber(sys.argv[1]).receive()).__name__, Control(sys.argv[1]).people())
"""
    home.start()
    command = [sys.executable, "-c", script, home.runtime_dir]
    assert subprocess.check_output(command, text=True, timeout=PATIENCE) == "Heartbeat []\n"
