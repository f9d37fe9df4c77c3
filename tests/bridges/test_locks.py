"""A picture gets no name on any route, and one camera greets leniently and unlocks strictly."""

import json
import time
from datetime import datetime
from types import SimpleNamespace

import pytest
import yaml
from jinja2 import Template

from recognd.bridges.webhooks.signing import new_secret
from recognd.demo.clip import Appearance
from tests.bridges.mqtt.conftest import broker  # noqa: F401
from tests.bridges.mqtt.test_bridge import IDENTITY, STATUS, configure
from tests.bridges.web.callers import Caller
from tests.bridges.web.console import Console
from tests.bridges.webhooks.test_webhooks import server  # noqa: F401
from tests.daemon.test_liveness import LIVE, SPOOF, door, still  # noqa: F401
from tests.docs.blocks import ROOT, blocks_in
from tests.support import ANN, STRANGER, wait_for


@pytest.mark.parametrize("is_checked", [True, False])
def test_l1_no_route_that_checks_liveness_names_a_picture(door, is_checked):  # noqa: F811
    door.configure("" if is_checked else "[web]\ncompreface_liveness = false\n")
    door.start()
    door.console = Console(door)
    caller = Caller(door, "camera")
    example = caller.ok("GET", "/api/v1/recognition/faces")["faces"][0]["image_id"]
    for who, is_named in ((LIVE, True), (SPOOF, not is_checked)):
        photo = {"file": still(door, "face.png", who).read_bytes()}
        [face] = caller.ok("POST", f"/v1/identify?liveness={is_checked}", files=photo)["faces"]
        assert (face["name"] == "Ann") == is_named
        for route in ("recognize?prediction_count=5", f"faces/{example}/verify"):
            reply = caller.ok("POST", f"/api/v1/recognition/{route}", files=photo)
            assert ("Ann" in json.dumps(reply)) == is_named


def fires(alias, event):
    """Whether an automation in the manual acts on an event."""
    [block] = (each for each in blocks_in(ROOT / "docs/mqtt.md") if f"alias: {alias}" in each.code)
    [automation] = yaml.safe_load(block.code)["automation"]
    assert [trigger["topic"] for trigger in automation["triggers"]] == [IDENTITY]
    names = {"trigger": SimpleNamespace(payload_json=event), "now": datetime.now}
    return all(Template(each).render(names) == "True" for each in automation["conditions"])


def test_a_greeting_comes_once_and_a_lock_opens_only_for_a_live_resident(door, broker, server):  # noqa: F811
    door.run("edit", "Ann", "--group", "residents")
    cast = [
        Appearance(ANN, 1, 0, 1.5, 460, 480),
        Appearance(STRANGER, 1, 4, 6, 160, 180),
        Appearance(ANN, 1, 8.5, 10, 160, 180),
    ]
    [block] = (each for each in blocks_in(ROOT / "docs/liveness.md") if "webhooks." in each.code)
    hook = block.code.replace("https://lock.example/open", server.url("lock"))
    hook = hook.replace('secret_credential = "lock"', f'secret = "{new_secret()}"')
    broker.start()
    configure(door, broker, hook)
    watcher, webhooks, _ = broker.watch(), door.spawn("webhooks"), door.spawn("mqtt")
    door.start()
    watcher.until(STATUS, "online")
    wait_for(lambda: "posting to" in webhooks.log.read_text())
    configure(door, broker, hook + door.film(cast, 10, loop=False))
    door.run("reload")

    greeted, unlocked, events = [], [], []
    while not unlocked:
        events.append(event := json.loads(watcher.until(IDENTITY).text))
        greeted += [event] * fires("Greet Ann", event)
        unlocked += [event] * fires("Unlock", event)
    said = [(event["verdict"], event["liveness"]) for event in events]
    assert said == [("unsure", "spoof"), ("stranger", "live"), ("known", "unknown"), said[-1]]
    assert (greeted, unlocked, said[-1]) == ([events[2]], [events[3]], ("known", "live"))
    assert not fires("Unlock", events[3] | {"sent": time.time() - 60})
    [(_, body)] = wait_for(lambda: server.heard["lock"])
    assert json.loads(body)["data"]["seq"] == events[3]["seq"]
