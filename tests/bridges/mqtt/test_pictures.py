"""Each visit's own picture, as Home Assistant's image entities would hold it."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from jinja2 import Template

from recognd.bridges.mqtt import pictures
from recognd.bridges.mqtt.pictures import Pictures
from recognd.protocol.visits import VisitorPhoto
from tests.bridges.mqtt.test_bridge import IDENTITY, STATUS, configure, enroll
from tests.bridges.webhooks.test_webhooks import identity
from tests.gallery.helpers import scene
from tests.history.helpers import DOORS, come
from tests.support import ANN, OTHER_STRANGER, STRANGER, wait_for


def images(broker):
    return [config for config in broker.entities().values() if "image_topic" in config]


def shown(configs, messages):
    """Return the picture and attributes of each entity that is available after these messages."""
    latest = {message.topic: message for message in messages}

    def value(topic, template="{{ value }}"):
        return Template(template).render(value=latest[topic].text) if topic in latest else None

    def is_available(config):
        rules = config.get("availability") or [{"topic": config["availability_topic"]}]
        return all(value(*rule.values()) == "online" for rule in rules)

    def attributes(config):
        topic = config.get("json_attributes_topic")
        return json.loads(value(topic, config["json_attributes_template"])) if topic else {}

    return [
        (latest[config["image_topic"]].payload, attributes(config))
        for config in configs
        if config["image_topic"] in latest and is_available(config)
    ]


@pytest.fixture
def watcher(home, broker):
    broker.start()
    configure(home, broker, "pictures = true\n" + DOORS)
    home.start()
    enroll(home, "Ann", ANN)
    with closing(broker.watch()) as watcher:
        yield watcher


@pytest.mark.parametrize("other", [ANN, OTHER_STRANGER])
def test_two_at_once_each_keep_their_own_face(home, broker, watcher, other):
    home.spawn("mqtt")
    watcher.until(STATUS, "online")
    visits = home.control.submit("door", scene((STRANGER, 160, 1.5), (other, 480, 1.5)))
    events = [watcher.until(IDENTITY) for _ in visits]
    faces = {home.control.ask(VisitorPhoto(event.json["visit"])).jpeg: event for event in events}
    assert len(faces) == 2
    configs = images(broker)
    for face, event in faces.items():
        at_the_trigger, later = watcher.heard[: watcher.heard.index(event)], watcher.heard
        for messages in (at_the_trigger, later):
            own = {"visit": event.json["visit"]}
            assert [jpeg for jpeg, label in shown(configs, messages) if label == own] == [face]


@pytest.mark.parametrize("cause", ["expiry", "forget", "restart"])
def test_a_removed_picture_is_never_taken_for_a_new_one(home, broker, watcher, cause):
    if cause == "expiry":
        hasten = "from recognd.bridges.mqtt import pictures\npictures.KEEP_SECONDS = 0.5"
        home.install_plugin("sitecustomize", hasten)
    bridge = home.spawn("mqtt")
    watcher.until(STATUS, "online")
    come(home, ANN)
    before, configs = watcher.heard.index(watcher.until(IDENTITY)), images(broker)
    assert shown(configs, watcher.heard[:before])
    if cause == "forget":
        home.control.forget("Ann")
    elif cause == "restart":
        bridge.kill()
        home.spawn("mqtt")
    wait_for(lambda: not any(t.endswith(("/picture", "/visit")) for t in broker.retained()))
    watcher.catch_up()
    for moment in range(before, len(watcher.heard) + 1):
        assert all(jpeg for jpeg, _ in shown(configs, watcher.heard[:moment]))
    assert not shown(configs, watcher.heard)
    assert not any({m.topic: m.payload for m in watcher.on("/picture")}.values())


def test_a_crowd_takes_no_slot_that_a_phone_may_yet_fetch(monkeypatch):
    daemon = SimpleNamespace(ask=lambda request, _: SimpleNamespace(jpeg=request.visit.encode()))
    kept, crowd = Pictures(daemon), [f"visit {number}" for number in pictures.SLOTS]
    for visit in [*crowd, crowd[0], "one too many"]:
        kept.take(identity(visit))
    assert [picture.visit for picture in kept.by_slot.values()] == crowd
    kept.clear()
    kept.take(identity("too soon"))
    assert not kept.by_slot
    monkeypatch.setattr(pictures, "HOLD_SECONDS", 0)
    kept.take(identity("later"))
    assert list(kept.by_slot) == [2]  # the first was filled again since
