"""What Home Assistant is given about visitors: a sensor for strangers, and their pictures."""

import json

from jinja2 import Template

from tests.bridges.mqtt.test_bridge import IDENTITY, PRESENCE, STATUS, configure, enroll
from tests.gallery.helpers import scene
from tests.history.helpers import DOORS, come
from tests.support import ANN, STRANGER, wait_for

PICTURE = "recognd/porch/cameras/door/picture"


def test_strangers_are_sensed_and_pictures_are_sent_only_when_asked_and_then_cleared(home, broker):
    broker.start()
    configure(home, broker, DOORS)
    watcher, bridge = broker.watch(), home.spawn("mqtt")
    home.start()
    enroll(home, "Ann", ANN)
    watcher.until(STATUS, "online")
    sensor = wait_for(lambda: broker.entities().get(("porch", "Stranger")))
    assert sensor["state_topic"] == PRESENCE
    for person, verdict, state in ((STRANGER, "stranger", "ON"), (ANN, "known", "OFF")):
        home.control.submit("door", scene((person, 320, 1.5)))
        watcher.until(IDENTITY, verdict=verdict)
        presence = json.loads(watcher.until(PRESENCE).text)
        assert Template(sensor["value_template"]).render(value_json=presence) == state
        home.control.submit("door", scene())
    assert not watcher.on(PICTURE) and ("porch", "door visitor") not in broker.entities()

    def restart():
        bridge.kill()
        watcher.until(STATUS, "offline")
        started = home.spawn("mqtt")
        watcher.until(STATUS, "online")
        return started

    def show(person):
        visit = come(home, person)["visit"]
        assert "JFIF" in watcher.until(PICTURE).text
        watcher.until(IDENTITY, visit=visit)
        assert PICTURE in broker.retained()

    configure(home, broker, "pictures = true\n" + DOORS)
    bridge = restart()
    show(ANN)
    assert broker.entities()["porch", "door visitor"]["image_topic"] == PICTURE
    home.control.forget("Ann")
    watcher.until(PICTURE, "")
    assert PICTURE not in broker.retained()
    show(STRANGER)
    restart()
    wait_for(lambda: not any(topic.endswith(("/picture", "/visit")) for topic in broker.retained()))
