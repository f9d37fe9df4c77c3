"""The daemon, the bridge and Mosquitto, each stopped and started under the others."""

import re
import signal
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from recognd.bridges.mqtt.bridge import MAX_AGE
from recognd.demo.clip import Appearance
from tests.support import ANN, BOB, Home, wait_for

STATUS, PRESENCE = "recognd/porch/status", "recognd/porch/presence"
IDENTITY = "recognd/porch/events/identity/door"
LAST_IDENTITY = "recognd/porch/cameras/door/last_identity"
UNPLUGGED = '[cameras.{}]\nsource = "missing.avi"\n'


def configure(home, broker, more="", device="porch"):
    mqtt = f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
    home.configure(f'device = "{device}"\n{mqtt}{more}')


def enroll(home, name, person):
    for number in range(1, 4):
        reply = home.control.enroll(name, home.photo(person, number))
    return reply["person"]


def ann_at_the_door(home):
    return home.film([Appearance(ANN, 1, 0, 2, 316, 324)], 2, rate=10)


def show(home, broker, cameras):
    configure(home, broker, cameras)
    home.control.reload()


def start(home, broker, **options):
    """Start everything, with Ann enrolled but not yet in view."""
    broker.start(**options)
    configure(home, broker, UNPLUGGED.format("door"))
    bridge, daemon = home.spawn("mqtt"), home.start()
    ann = enroll(home, "Ann", ANN)
    wait_for(lambda: ("porch", "Ann") in broker.entities())
    return daemon, bridge, ann


def names(broker):
    return {name for _, name in broker.entities()}


def test_a_visit_is_news_once_and_no_restart_brings_it_back(home, broker):
    _, bridge, ann = start(home, broker, persistence=True)
    broker.watch(session="sleeper").close()
    watcher, listener = broker.watch(), home.listen()
    listener.until("heartbeat")

    show(home, broker, ann_at_the_door(home))
    sent = listener.until("identity", name="Ann")
    assert watcher.until(IDENTITY, name="Ann").json | {"topic": sent["topic"]} == sent
    watcher.until(LAST_IDENTITY, name="Ann", time=sent["time"])
    watcher.until(PRESENCE, people=[ann])
    assert broker.retained()["recognd/porch/cameras/door/state"] == "online"
    assert sent["visit"] not in str(broker.retained())
    show(home, broker, UNPLUGGED.format("door"))
    watcher.until("recognd/porch/events/departure/door", visit=sent["visit"])
    watcher.until(PRESENCE, people=[], visits=[])

    def hears_no_old_visit(watcher):
        watcher.until(LAST_IDENTITY, name=None)
        watcher.until(PRESENCE, people=[])
        watcher.until(STATUS, "online")
        assert sent["visit"] not in str(watcher.heard)

    sleeper = broker.watch(session="sleeper")
    sleeper.client.publish("homeassistant/status", "online")
    hears_no_old_visit(sleeper)
    resent = {m.json["name"] for m in sleeper.on("/config") if not m.retained}
    assert resent == {"Ann", "Stranger", "door camera", "door last identity"}

    bridge.send_signal(signal.SIGSTOP)  # or it could be back before the watcher
    broker.kill()
    broker.start(persistence=True)
    watcher = broker.watch()
    bridge.send_signal(signal.SIGCONT)
    hears_no_old_visit(watcher)

    bridge.terminate()
    assert bridge.wait(10) == 0
    watcher.until(STATUS, "offline")
    home.spawn("mqtt")
    hears_no_old_visit(watcher)


def test_events_that_could_not_be_delivered_in_time_are_dropped(home, broker):
    _, bridge, ann = start(home, broker)
    listener = home.listen()
    listener.until("heartbeat")
    broker.kill()
    wait_for(lambda: "cannot connect" in bridge.log.read_text())
    show(home, broker, ann_at_the_door(home))
    listener.until("identity", name="Ann")
    listener.until("heartbeat")
    broker.start()
    watcher = broker.watch()
    watcher.until(PRESENCE, people=[ann])  # what is still true does get through

    bridge.send_signal(signal.SIGSTOP)
    show(home, broker, UNPLUGGED.format("door"))
    show(home, broker, ann_at_the_door(home))
    unheard = listener.until("identity", name="Ann")
    wait_for(lambda: time.time() > unheard["time"] + MAX_AGE + 1)
    bridge.send_signal(signal.SIGCONT)
    watcher.until(LAST_IDENTITY, visit=unheard["visit"])
    assert not [event for event in watcher.on("/events/") if event.json["time"] <= unheard["time"]]


def test_presence_does_not_outlive_the_daemon_or_the_bridge(home, broker):
    daemon, bridge, ann = start(home, broker)
    watcher = broker.watch()
    show(home, broker, ann_at_the_door(home))
    watcher.until(PRESENCE, people=[ann])

    daemon.send_signal(signal.SIGSTOP)
    watcher.until(STATUS, "offline")
    watcher.until(PRESENCE, people=[])
    daemon.send_signal(signal.SIGCONT)
    watcher.until(STATUS, "online")
    watcher.until(PRESENCE, people=[ann])
    for _ in range(2):  # unchanged states are repeated, so that they can expire
        watcher.until("recognd/porch/cameras/door/state", "online")
        watcher.until(PRESENCE, people=[ann])

    bridge.kill()
    watcher.until(STATUS, "offline")
    retained = broker.retained()
    assert retained[STATUS] == "offline"
    assert PRESENCE not in retained
    assert broker.entities()["porch", "Ann"]["expire_after"] == 20


def test_renaming_and_forgetting_reach_every_message(home, broker):
    _, _, ann = start(home, broker)
    before, watcher = broker.entities()["porch", "Ann"], broker.watch()
    show(home, broker, ann_at_the_door(home))
    watcher.until(LAST_IDENTITY, name="Ann")
    show(home, broker, UNPLUGGED.format("door"))

    awkward = "José/+/# {{ 1 }} '李雷'"
    home.control.rename("Ann", awkward)
    watcher.until(LAST_IDENTITY, name=awkward, person=ann)
    wait_for(lambda: awkward in names(broker))
    assert broker.entities()["porch", awkward] == before | {"name": awkward}
    assert "Ann" not in str(broker.retained())

    home.control.forget(awkward)
    watcher.until("recognd/porch/events/gallery", action="forgotten", person=ann)
    watcher.until(LAST_IDENTITY, name=None, person=None)
    wait_for(lambda: ann not in str(broker.retained()))
    assert "Jos" not in str(broker.retained())
    assert not watcher.on("Ann") + watcher.on("Jos")


def test_what_changed_while_the_bridge_was_down_is_put_right(home, broker):
    daemon, bridge, ann = start(home, broker)
    enroll(home, "Bob", BOB)
    wait_for(lambda: "Bob" in names(broker))
    bridge.kill()
    home.control.forget("Ann")
    home.control.rename("Bob", "Robert")
    show(home, broker, UNPLUGGED.format("yard"))

    bridge = home.spawn("mqtt")
    wait_for(lambda: names(broker) == {"Stranger", "Robert", "yard camera", "yard last identity"})
    assert not re.search(f"Ann|Bob|door|{ann}", str(broker.retained()))

    daemon.terminate()
    daemon.wait()
    home.run("forget", "Robert", "--yes")
    home.start()
    wait_for(lambda: names(broker) == {"Stranger", "yard camera", "yard last identity"})

    bridge.terminate()
    bridge.wait()
    configure(home, broker, "discovery = false\n" + UNPLUGGED.format("yard"))
    home.spawn("mqtt")
    wait_for(lambda: set(broker.retained()) == {STATUS, "recognd/porch/cameras/yard/state"})


def test_three_devices_share_a_broker_through_its_restart(broker):
    devices = ["shed 1", "shed.1", "shed_1"]  # alike, but for what a topic cannot hold
    cameras = UNPLUGGED.format('"a b"') + UNPLUGGED.format("a_b")
    labels = ["Ann", "a b camera", "a b last identity", "a_b camera", "a_b last identity"]
    everything = {(device, label) for device in devices for label in [*labels, "Stranger"]}
    broker.start()
    with ExitStack() as stack:
        homes, bridges = [], []
        for device in devices:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="recognd-"))
            homes.append(home := stack.enter_context(Home(Path(folder))))
            configure(home, broker, cameras, device)
            bridges.append(home.spawn("mqtt"))
            home.start()
            enroll(home, "Ann", ANN)
        wait_for(lambda: set(broker.entities()) == everything)
        entities = broker.entities()
        assert len({config["unique_id"] for config in entities.values()}) == len(everything)
        for topic in broker.retained():
            assert re.fullmatch(r"[A-Za-z0-9_/-]+", topic)
        statuses = [entities[device, "Ann"]["availability_topic"] for device in devices]

        broker.kill()
        broker.start()
        wait_for(lambda: [broker.retained().get(topic) for topic in statuses] == ["online"] * 3)
        assert broker.entities() == entities

        watcher = broker.watch()
        configure(homes[2], broker, cameras + ann_at_the_door(homes[2]), devices[2])
        homes[2].control.reload()
        watcher.until("recognd/shed_1/events/identity/door", name="Ann", device="shed_1")
        assert {m.json["device"] for m in watcher.on("/identity/")} == {"shed_1"}

        homes[0].control.forget("Ann")
        bridges[1].kill()
        wait_for(lambda: (devices[0], "Ann") not in broker.entities())
        wait_for(lambda: broker.retained()[statuses[1]] == "offline")
        assert everything - set(broker.entities()) == {(devices[0], "Ann")}
        assert broker.retained()[statuses[0]] == broker.retained()[statuses[2]] == "online"
