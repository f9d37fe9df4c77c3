"""One daemon and one bridge, with receivers on loopback that work, fail, hang and redirect."""

import json
import tempfile
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from recognd.bridges.webhooks.outbox import LONGEST_PAUSE, MAX_WAITING, Delivery, Outbox
from recognd.bridges.webhooks.receiver import Receiver
from recognd.bridges.webhooks.signing import keys_in, new_secret
from recognd.client import Departure, GalleryChange, Identity, RecogndError
from recognd.settings import Webhook
from tests.gallery.helpers import enroll
from tests.history.helpers import DOORS, come
from tests.support import ANN, STRANGER, Home, wait_for

SECRET, NEXT_SECRET, HIDDEN = new_secret(), new_secret(), "hunter2"
HANG = None
ANSWERS = {"flaky": [500, HANG], "dead": [HANG] * 99, "moved": [307] * 99, "gone": [410]}


class Receivers(BaseHTTPRequestHandler):
    """Each path gives its answers in turn, and then 204."""

    def do_POST(self):
        name = self.path.split("?")[0].strip("/")
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.heard[name].append((dict(self.headers), body))
        status = next(self.server.answers[name], 204)
        if status is HANG:
            self.server.ending.wait()
        else:
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receivers) as server:
        server.heard, server.ending = defaultdict(list), threading.Event()
        server.answers = defaultdict(lambda: iter(()), {k: iter(v) for k, v in ANSWERS.items()})
        server.url = lambda name: (
            f"http://me:{HIDDEN}@127.0.0.1:{server.server_port}/{name}?{HIDDEN}"
        )
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.ending.set()
        server.shutdown()


@pytest.fixture(scope="module")
def bridge(server):
    """Ann, who is family, has come to the door, and then a stranger to the gate."""
    signed = f'secret = "{SECRET}"\n'
    tables = {
        "dead": signed + "timeout = 60",
        "all": f'secret = "{SECRET} {NEXT_SECRET}"',
        "flaky": signed + 'timeout = 0.3\ncameras = ["door"]',
        "moved": signed + "max_age = 1",
        "gone": signed,
        "alarm": 'secret_credential = "alarm"\nevents = ["identity"]\nverdicts = ["stranger"]',
        "family": signed + 'groups = ["FAMILY"]\nevents = ["departure", "gallery"]',
    }
    toml = (f'[webhooks.{k}]\nurl = "{server.url(k)}"\n{keys}\n' for k, keys in tables.items())
    with tempfile.TemporaryDirectory(prefix="recognd-") as folder, Home(Path(folder)) as home:
        home.configure(DOORS + "".join(toml))
        (home.folder / "alarm").write_text(SECRET + "\n")
        bridge = home.spawn("webhooks", env={"CREDENTIALS_DIRECTORY": folder})
        home.start()
        enroll(home.control, "Ann", ANN, range(1, 6))
        wait_for(lambda: "posting to" in bridge.log.read_text())
        home.control.edit("Ann", groups=["Family"])
        come(home, ANN)
        come(home, STRANGER, "gate")
        yield bridge


def verified(server, name, count):
    wait_for(lambda: len(server.heard[name]) >= count)
    return [Verifier(SECRET).verify(body, headers) for headers, body in server.heard[name]]


def test_deliveries_verify_and_a_dead_receiver_delays_no_other(server, bridge):
    news = [(each["type"], each["data"]["name"]) for each in verified(server, "all", 4)]
    assert news == [(kind, who) for who in ("Ann", None) for kind in ("identity", "departure")]
    assert len(verified(server, "dead", 1)) == 1
    headers, body = server.heard["all"][0]
    assert Verifier(NEXT_SECRET).verify(body, headers)["timestamp"].endswith("Z")
    assert headers["authorization"].startswith("Basic ")
    with pytest.raises(WebhookVerificationError):
        Verifier(new_secret()).verify(body, headers)


def test_a_receiver_that_fails_hangs_and_returns_gets_one_id_and_the_order(server, bridge):
    kinds = [each["type"] for each in verified(server, "flaky", 4)]
    assert kinds == ["identity"] * 3 + ["departure"]
    ids = [headers["webhook-id"] for headers, _ in server.heard["flaky"]]
    assert ids[0] == ids[1] == ids[2] != ids[3]
    stamps = [int(headers["webhook-timestamp"]) for headers, _ in server.heard["flaky"]]
    assert stamps[0] < stamps[2]


def test_filters(server, bridge):
    [alarm] = verified(server, "alarm", 1)
    assert (alarm["data"]["verdict"], alarm["data"]["camera"]) == ("stranger", "gate")
    wait_for(lambda: any(b"departure" in body for _, body in server.heard["family"]))
    *_, edit, departure = verified(server, "family", 2)
    assert (edit["data"]["action"], departure["data"]["name"]) == ("edited", "Ann")


def test_redirects_are_not_followed_old_events_are_given_up_and_no_secret_is_logged(server, bridge):
    wait_for(lambda: "moved: events given up" in bridge.log.read_text())
    log = bridge.log.read_text()
    assert "redirects are not followed" in log and not server.heard["elsewhere"]
    assert "gone: it answered 410" in log and len(server.heard["gone"]) == 1
    assert HIDDEN not in log and SECRET[6:] not in log


def identity(visit="v", person=None, age=0):
    return Identity("door", visit, "known", person, person, 9.0, [], time=time.time() - age)


def test_a_late_event_and_a_forgotten_persons_are_never_posted(server):
    receiver = Receiver("late", Webhook(url=server.url("late"), secret=SECRET))
    receiver.hear(identity("old", age=3600))
    receiver.hear(identity("forgotten", "ann"))
    receiver.hear(GalleryChange(action="forgotten", person="ann", time=time.time()))
    receiver.hear(identity("new"))
    receiver.start()
    assert [each["data"]["visit"] for each in verified(server, "late", 1)] == ["new"]


def test_pauses_grow_and_a_refused_event_holds_up_only_its_own_visit():
    outbox, first, other = Outbox(), Delivery(identity(), 999), Delivery(identity("other"), 999)
    end = Departure("door", "v", "known", None, None, time=time.time(), duration=1)
    for delivery in (first, Delivery(end, 999), other):
        outbox.add(delivery)
    pauses = []
    for _ in range(7):
        outbox.postpone(first, 0, None)
        pauses.append(first.due)
    assert pauses[:5] == sorted(pauses[:5]) and pauses[0] <= 1 < 8 < pauses[-1] <= LONGEST_PAUSE
    assert outbox.next()[0] is other
    outbox.postpone(other, 0, quiet=100)
    assert outbox.next()[1] == 100
    for number in range(MAX_WAITING):
        outbox.add(Delivery(identity(str(number)), 999))
    assert (outbox.drop_old(998), outbox.drop_old(999)) == (3, MAX_WAITING)
    assert json.loads(first.body)["data"]["visit"] == "v"


@pytest.mark.parametrize("secret", ["", "correct horse", "whsec_c2hvcnQ=", "whsec_" + "é" * 40])
def test_a_secret_that_receivers_could_not_use_is_refused(secret):
    with pytest.raises(RecogndError, match="--new-secret"):
        keys_in(secret)
