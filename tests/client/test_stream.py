"""The client against the daemon's publisher, for what a real daemon is slow to bring about."""

import time
from collections import Counter
from contextlib import closing

import msgpack
import pytest
import zmq

from recognd.client import (
    Departure,
    Gap,
    Heartbeat,
    Identity,
    Keys,
    RecogndError,
    Silence,
    Subscriber,
)
from recognd.daemon.publisher import BACKLOG, Publisher
from recognd.settings.file import load_settings
from tests.support import PATIENCE, wait_for


class Wire:
    def __init__(self, home, publisher):
        self.home, self.publisher, self.socket = home, publisher, publisher.sockets[0]
        self.subscribers, self.boot, self.sent = [], "first", Counter()

    def subscribe(self, address=None, **filters):
        self.subscribers.append(Subscriber(address or self.home.runtime_dir, **filters))
        wait_for(lambda: self.publisher.has_newcomer(self.socket))
        return self.subscribers[-1]

    def send(self, type, **fields):
        topic = f"{type}/{fields['camera']}/" if "camera" in fields else f"{type}/"
        self.sent[topic] += 1
        header = {"v": 1, "time": time.time(), "boot": self.boot, "seq": self.sent[topic]}
        event = {"type": type, "device": "porch", **header, **fields}
        self.socket.send_multipart([topic.encode(), msgpack.packb(event)])

    def heartbeat(self, *present):
        self.send("heartbeat", present=[each | {"since": 0.0} for each in present], cameras={})


@pytest.fixture
def wire(home):
    home.runtime_dir.mkdir()
    with closing(Publisher(load_settings(home.config))) as real:
        wire = Wire(home, real)
        yield wire
        for subscriber in wire.subscribers:
            subscriber.close()


def visit(name, camera="door"):
    verdict = "known" if name else "stranger"
    who = {"verdict": verdict, "name": name, "person": name}
    return {"camera": camera, "visit": f"{name} {camera}", **who, "score": 5.0, "box": [0, 0, 9, 9]}


def read(subscriber, count):
    return [subscriber.receive(PATIENCE) for _ in range(count)]


def test_v3_a_slow_subscriber_sees_a_gap_and_slows_nobody(wire):
    slow, quick = wire.subscribe(), wire.subscribe(types=[Identity, Gap])
    sent = 8 * BACKLOG
    for first in range(1, sent, 100):
        for _ in range(100):
            wire.send("identity", **visit("Ann"))
        assert [event.seq for event in read(quick, 100)] == list(range(first, first + 100))

    received = missed = 0
    while received + missed < sent or not missed:
        match slow.receive(0.1):
            case Identity():
                received += 1
            case Gap(topic="identity/door/") as gap:
                missed += gap.missed
            case None:  # loss shows at the topic's next event
                assert received < 8 * BACKLOG, "nothing was dropped"
                wire.send("identity", **visit("Ann"))
                sent += 1
    assert received + missed in (sent - 1, sent)

    wire.heartbeat(visit("Bob"))
    wait_for(lambda: isinstance(slow.receive(PATIENCE), Heartbeat))
    assert [present.name for present in slow.present] == ["Bob"]


def test_a_quick_restart_is_a_silence_and_no_gap(wire):
    subscriber = wire.subscribe()
    wire.heartbeat()
    wire.send("identity", **visit("Ann"))
    wire.boot = "second"
    wire.sent["identity/door/"] = 5  # sent before the subscriber has reconnected
    wire.send("identity", **visit("Bob"))
    assert list(map(type, read(subscriber, 4))) == [Heartbeat, Identity, Silence, Identity]
    assert [present.name for present in subscriber.present] == ["Bob"]


@pytest.mark.parametrize(
    ("filters", "passed"),
    [
        ({}, ["José door", "José doorbell", "Bob door", "None door"]),
        ({"cameras": "doorbell"}, ["José doorbell"]),
        ({"names": ["JOSE\N{COMBINING ACUTE ACCENT}"]}, ["José door", "José doorbell"]),
        ({"names": ["José", "Bob"], "cameras": ["door"]}, ["José door", "Bob door"]),
    ],
)
def test_filters_apply_to_events_and_to_who_is_present(wire, filters, passed):
    subscriber = wire.subscribe(**filters)
    visits = [visit("José"), visit("José", "doorbell"), visit("Bob"), visit(None)]
    for each in visits:
        wire.send("identity", **each)
    wire.heartbeat(*visits)
    *identities, heartbeat = read(subscriber, len(passed) + 1)
    assert [event.visit for event in identities] == passed
    assert [present.visit for present in subscriber.present] == passed
    assert len(heartbeat.present) == len(visits)


def test_a_late_subscriber_can_be_told_once_of_visits_under_way(wire):
    late, plain = wire.subscribe(catch_up=True), wire.subscribe()
    wire.heartbeat(visit("Ann"))
    wire.heartbeat(visit("Ann"))
    missed, *rest = read(late, 3)
    assert (type(missed), missed.name) == (Identity, "Ann")
    assert list(map(type, rest)) == list(map(type, read(plain, 2))) == [Heartbeat] * 2


def test_events_that_are_filtered_out_still_count_for_presence(wire):
    subscriber = wire.subscribe(types=Departure)
    wire.send("identity", **visit("Ann"))
    wire.send("identity", **visit("Bob"))
    wire.send("departure", **visit("Ann"), duration=1.0)
    assert subscriber.receive(PATIENCE).name == "Ann"
    assert [present.name for present in subscriber.present] == ["Bob"]


def test_unknown_types_and_fields_are_passed_over(wire):
    subscriber = wire.subscribe()
    wire.send("gesture", kind="wave")
    wire.send("identity", **visit("Ann"), mood="fine")
    assert subscriber.receive(PATIENCE).raw["mood"] == "fine"


@pytest.mark.parametrize(
    ("frames", "complaint"),
    [
        ([b"heartbeat/", msgpack.packb({"v": 2})], "events of version 2"),
        ([b"heartbeat/", msgpack.packb([1])], "no recognd event"),
        ([b"heartbeat/", b"\xc1"], "no recognd event"),
        ([b"hello"], "no recognd event"),
    ],
)
def test_another_protocol_gets_a_clear_error(wire, frames, complaint):
    subscriber = wire.subscribe()
    wire.socket.send_multipart(frames)
    with pytest.raises(RecogndError, match=complaint):
        subscriber.receive(PATIENCE)


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_it_subscribes_over_tcp(wire, host):
    wire.socket.set(zmq.IPV6, host.startswith("["))
    try:
        port = wire.socket.bind_to_random_port(f"tcp://{host}")
    except zmq.ZMQError:
        pytest.skip(f"this machine has no {host}")
    subscriber = wire.subscribe(f"tcp://{host}:{port}")
    wire.heartbeat()
    assert isinstance(subscriber.receive(PATIENCE), Heartbeat)


def test_a_bad_address_or_key_gets_a_clear_error(home):
    with pytest.raises(RecogndError, match="cannot subscribe to carrier://pigeon"):
        Subscriber("carrier://pigeon")
    with pytest.raises(RecogndError, match="40 characters"):
        Subscriber(home.runtime_dir, keys=Keys("short", "keys"))
    with pytest.raises(RecogndError, match="shorten runtime_dir"):
        Subscriber(home.folder / ("x" * 120))
