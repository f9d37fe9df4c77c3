"""What waits in a bridge of someone who is forgotten is never sent."""

import json
import re
import socket
from contextlib import closing

from recognd.bridges.webhooks.signing import new_secret
from tests.bridges.web.callers import Caller, events_in
from tests.bridges.web.console import Console
from tests.gallery.helpers import enroll
from tests.history.helpers import DOORS, come
from tests.support import ANN, BOB, CAT, PATIENCE, wait_for


def test_g1_a_visit_a_merge_and_a_forget_while_a_receiver_is_down(home):
    with closing(socket.socket()) as receiver:
        receiver.bind(("127.0.0.1", 0))  # which refuses connections until it listens
        url = f"http://127.0.0.1:{receiver.getsockname()[1]}/"
        home.configure(f'{DOORS}[webhooks.a]\nurl = "{url}"\nsecret = "{new_secret()}"\n')
        home.start()
        home.console, bridge = Console(home), home.spawn("webhooks")
        caller = Caller(home, "tests")
        for name, person in (("Annie", ANN), ("Ann", CAT), ("Bob", BOB)):
            enroll(home.control, name, person)
        wait_for(lambda: "posting to" in bridge.log.read_text())
        with caller.get("/v1/events", stream=True) as stream:
            last_id, _ = next(events_in(stream))

        assert come(home, ANN)["name"] == "Annie"
        home.control.merge("Annie", "Ann", force=True)
        home.control.forget("Ann")
        come(home, BOB)

        with caller.get("/v1/events", stream=True, headers={"Last-Event-ID": last_id}) as stream:
            for _, event in events_in(stream):
                assert "Annie" not in json.dumps(event)
                if event["type"] == "departure":
                    break
        receiver.listen()
        receiver.settimeout(PATIENCE)
        with receiver.accept()[0] as post:
            text = b""
            while b'"name"' not in text:
                text += post.recv(4096)
        assert re.findall(rb'"name":"(\w+)', text) == [b"Bob"]
