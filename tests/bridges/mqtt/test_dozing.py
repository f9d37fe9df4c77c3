"""A dozing camera's events come seconds after their frames, and are news all the same."""

from recognd.bridges.mqtt.bridge import MAX_AGE
from recognd.demo.clip import Appearance, compose
from tests.bridges.mqtt.test_bridge import IDENTITY, STATUS, show, start
from tests.bridges.webhooks.test_posting import DONE, receiver
from tests.bridges.webhooks.test_webhooks import SECRET
from tests.capture.films import encode
from tests.capture.test_dozing import RATE, X264
from tests.support import ANN, wait_for


def test_an_arrival_between_key_frames_8_s_apart_reaches_mqtt_and_webhooks(home, broker):
    visit = compose([Appearance(ANN, 1, 1.8, 9)], 10, RATE)
    clip = encode(home.folder / "a.mp4", visit, f"{X264} -g {8 * RATE} -bf 0", RATE)
    start(home, broker)
    with receiver([DONE], heard=(posted := {})) as address:
        hook = f'[webhooks.alarm]\nurl = "http://{address}"\nsecret = "{SECRET}"\n'
        show(home, broker, hook + f'max_age = {MAX_AGE}\nevents = ["identity"]')
        webhooks, watcher = home.spawn("webhooks"), broker.watch()
        wait_for(lambda: "posting to" in webhooks.log.read_text())
        show(home, broker, f'[cameras.door]\nsource = "{clip}"\ndoze = true')
        arrival = watcher.until(IDENTITY, name="Ann").json
        assert arrival["sent"] - arrival["time"] > MAX_AGE
        assert [message.text for message in watcher.on(STATUS)] == ["online"]
        wait_for(lambda: posted)
