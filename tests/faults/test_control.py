"""No message can stop the daemon, and one past a stated limit is refused."""

import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import cv2
import msgpack
import msgspec
import numpy as np
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from recognd.capture.pictures import frame_picture
from recognd.daemon.worker import MAX_WAITING
from recognd.demo.clip import Appearance
from recognd.gallery.facts import FIELDS
from recognd.gallery.schema import photo_key
from recognd.gallery.store import Gallery
from recognd.protocol import wire
from recognd.protocol.catalogue import REQUESTS, decode_request
from recognd.protocol.errors import NotRunning, RecogndError
from recognd.protocol.faces import Restore
from recognd.protocol.requests import MAX_PICTURES
from recognd.protocol.status import Reload
from tests.gallery.helpers import counts, enroll
from tests.support import ANN, PATIENCE, Home

ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.binary(),
    lambda inner: st.lists(inner | st.text()) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)
NAMES = st.sampled_from(["Bob", "bob", "Cat"]) | st.text()


@pytest.fixture(scope="module")
def served():
    """One daemon for all of these tests. It must come through them with Ann unharmed."""
    with tempfile.TemporaryDirectory() as folder, Home(Path(folder)) as home:
        home.configure(home.film([Appearance(ANN, 1, 0, 1)], 1, rate=5))
        daemon = home.start()
        enroll(home.control, "Ann of the tests", ANN)
        yield home
        assert counts(home.control)["Ann of the tests"] == 3
        assert "Traceback" not in daemon.log.read_text()


@pytest.fixture(scope="module")
def stored(served):
    """A photo as `restore` takes it."""
    gallery = Gallery(served.state_dir / "gallery.db", writable=False)
    return asdict(gallery.photo(1)) | {"digest": "new"}


def dealer(home):
    socket = zmq.Context.instance().socket(zmq.DEALER)
    socket.set(zmq.LINGER, 0)
    socket.connect(f"ipc://{home.runtime_dir}/control.sock")
    return socket


def exchange(home, *frames):
    with dealer(home) as socket:
        socket.send_multipart([b"", *frames])
        assert socket.poll(PATIENCE * 1000)
        reply = msgpack.unpackb(socket.recv_multipart()[-1])
    assert "internal error" not in reply.get("error", "")
    assert len(reply.get("error", "x").splitlines()) == 1
    return reply


@st.composite
def pictures(draw):
    width, height = draw(st.sampled_from([(1, 1), (1, 4096), (4096, 1), (2, 3), (40, 30)]))
    return {
        "width": width,
        "height": height,
        "bgr": np.random.default_rng(0).bytes(width * height * 3),
    }


@st.composite
def requests(draw, stored):
    """Mostly well-formed, since the others get no further than the decoder."""
    numbers = st.floats(-4096, 4096) | st.sampled_from([0.0, 1.0, 1e-9, float("nan")])
    geometry = list(stored["geometry"])
    for index, value in draw(st.dictionaries(st.integers(0, 13), numbers)).items():
        geometry[index] = value
    at = draw(st.integers(0, len(stored["jpeg"])))
    jpeg = stored["jpeg"][:at] + draw(st.binary(max_size=4)) + stored["jpeg"][at:]
    photo = stored | {"geometry": geometry, "jpeg": jpeg, "impostor": draw(st.booleans())}
    likely = dict.fromkeys(("name", "old", "new", "visit", "external_id"), NAMES)
    likely |= dict.fromkeys(("force", "together", "newest_first", "liveness"), st.booleans())
    likely |= dict.fromkeys(("person", "into", "visitor"), st.sampled_from("ab"))
    likely |= dict.fromkeys(("since", "until"), numbers)
    likely |= dict.fromkeys(("after", "cursor"), NAMES | st.sampled_from(["1.5_2", "nan_1", "_"]))
    likely |= {
        "attributes": st.fixed_dictionaries({"groups": st.lists(NAMES, max_size=2)}),
        "groups": st.lists(NAMES, max_size=2),
        "limit": st.integers(0, 3),
        "valid_until": st.dates().map(str),
        "camera": st.just("door"),
        "count": st.integers(0, 3),
        "digest": st.just(photo["digest"]),
        "face": st.integers(1, 2**63),
        "files": st.just([{"photos": [photo]}]),
        "photo": st.integers(4, 8),
        "photos": st.just([photo]),
        "picture": pictures(),
        "pictures": st.lists(pictures(), min_size=1, max_size=2),
        "width": st.integers(1, 4096),
    }
    key = photo_key("a", photo["digest"])
    values = ANYTHING | NAMES | st.sampled_from(["a", "b", True, {"impostor": True, "added": 1}])
    keys = st.sampled_from([*FIELDS, key, "forgotten", "other"])
    fact = {"person": st.sampled_from("ab"), "key": keys, "value": values, "lineage": st.just([])}
    facts = st.lists(st.fixed_dictionaries(fact), max_size=5)
    row = {"row": st.just(2), "external_id": NAMES, "name": NAMES, "photo_files": st.just("a")}
    row["attributes"] = st.fixed_dictionaries({"groups": ANYTHING})
    likely |= dict.fromkeys(("confirmed", "expects_photos", "remove_missing"), st.booleans())
    news = {"forgotten": [], "photos": {key: photo}, "mark": "a", "position": {}, "more": False}
    likely |= dict.fromkeys(("dry_run", "faceless", "namesake", "removed", "revive"), st.booleans())
    likely |= dict.fromkeys(("fleet", "joining", "mark"), st.sampled_from("ab"))
    likely |= {
        "added": st.just({key: 5}),
        "group": NAMES,
        "photo_files": st.just("a"),
        "rows": st.lists(st.fixed_dictionaries(row), max_size=3),
        "zone": NAMES | st.just("Asia/Tokyo"),
        "change": st.integers(1, 40),
        "consent": NAMES,
        "credential": NAMES,
        "erased": st.just(["a"]),
        "facts": facts,
        "lineages": st.dictionaries(keys, st.just(["a"]), max_size=3),
        "merged_into": st.sampled_from([None, "a", "b"]),
        "request": st.just({"op": "people"}),
        "last_visit": st.integers(0, 3),
        "membership": st.just({"joining": "a"}),
        "news": facts.map(lambda each: news | {"people": {"a": each}}),
        "problem": NAMES,
        "read_only": st.just(False),
    }
    kinds = [kind for kind in REQUESTS if kind is not Reload] + [Restore] * 5
    kind = draw(st.sampled_from(kinds))
    request = {field.name: draw(likely[field.name]) for field in msgspec.structs.fields(kind)}
    request["op"] = kind.__struct_config__.tag
    if draw(st.integers(0, 3)) == 3:
        request[draw(st.sampled_from([*request, "other\n"]))] = draw(ANYTHING)
    return request


@settings(max_examples=300)
@given(data=st.data())
def test_any_request_gets_an_answer(served, stored, data):
    request = data.draw(requests(stored))
    if all(request.get(key) not in (1, 2, 3) for key in ("photo", "change")):  # Ann's
        exchange(served, msgpack.packb(request))


@given(st.lists(st.binary() | ANYTHING.map(msgpack.packb), max_size=6))
def test_any_frames_get_a_refusal(served, frames):
    assert "bad request" in exchange(served, *frames)["error"]


@pytest.mark.parametrize(
    "frames",
    [
        [b""] * 50_000,
        [bytes(10**6), msgpack.packb({"op": "status"})],
        [b"\x82\xa1x" + b"\x91" * 10**6],
        [b"\x82\xa2op\xa6enroll\xa8pictures\xdd\xff\xff\xff\xff"],
        [msgpack.packb({"op": "snapshot", "camera": "x" * 10**6})],
        [msgpack.packb({"op": "status", "x" * 10**6: 1})],
        [b"\x82\xa2op\xa6forget\xa4name\xa1\xff"],
    ],
    ids=["many frames", "big envelope", "deep", "long list", "long value", "long key", "not UTF-8"],
)
def test_an_outsized_message_gets_a_short_refusal(served, frames):
    error = exchange(served, *frames)["error"]
    assert error.startswith("bad request")
    assert len(error) <= 1000
    assert served.control.status()


def test_a_message_past_the_size_limit_ends_only_its_own_connection(served):
    too_big = bytes(wire.MAX_MESSAGE_BYTES + 1)
    with pytest.raises(RecogndError, match="at most 64 MiB"):
        served.control.call("identify", picture=too_big)
    with dealer(served) as socket, socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hang_up:
        socket.send(too_big)
        assert hang_up.poll(PATIENCE * 1000)
        socket.disable_monitor()
    assert served.control.status()


@pytest.mark.parametrize("shape", [(480, 640), (2160, 3840), (3000, 3000), (100, 8192)])
def test_a_request_holds_as_many_frames_of_any_size_as_it_may(shape):
    picture = frame_picture(np.zeros((*shape, 3), np.uint8))
    message = msgpack.packb({"op": "enroll", "name": "Ann", "pictures": [picture] * 16})
    assert len(message) <= wire.MAX_MESSAGE_BYTES
    assert len(decode_request(message).pictures) == MAX_PICTURES


def test_a_restored_photo_is_refused_by_its_header_if_it_is_huge_or_no_jpeg(served, stored):
    jpeg = stored["jpeg"]
    size = jpeg.index(b"\xff\xc0") + 5
    for content, reason in [
        (jpeg[:size] + (30_000).to_bytes(2) * 2 + jpeg[size + 4 :], "at most 512 pixels"),
        (cv2.imencode(".png", np.zeros((9, 9), np.uint8))[1].tobytes(), "not a JPEG"),
    ]:
        with pytest.raises(RecogndError, match=reason):
            served.control.call(
                "restore",
                person="c",
                name="Dan",
                photos=[stored | {"jpeg": content, "digest": "bad"}],
            )


def test_a_client_that_never_reads_its_replies_holds_nobody_up(served):
    with dealer(served) as socket:
        for _ in range(40):
            socket.send(msgpack.packb({"op": "snapshot", "camera": "door"}))
        for _ in range(40):  # clients are served in turn, so the replies have piled up by the end
            assert served.control.status()


def test_requests_beyond_the_queue_are_refused_while_status_is_still_answered(home, moody):
    home.configure()
    home.start()
    moody("extractor hang")
    with dealer(home) as socket:
        for _ in range(MAX_WAITING + 2):
            socket.send(msgpack.packb({"op": "reload"}))
        assert socket.poll(PATIENCE * 1000)
        assert "busy" in msgpack.unpackb(socket.recv())["error"]
    assert home.control.status()


def test_one_client_serves_many_threads(served):
    with ThreadPoolExecutor(8) as pool:
        jpegs = list(pool.map(served.control.photo, [1, 2, 3] * 60))
    assert jpegs == jpegs[:3] * 60
    assert len(set(jpegs)) == 3


def test_a_client_is_told_of_a_daemon_that_hangs_or_dies(home):
    daemon = home.start()
    daemon.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(home.control.people)
        with pytest.raises(RecogndError, match=r"did not answer within 0\.3 s"):
            home.control.call("status", 0.3)
        daemon.kill()
        with pytest.raises(NotRunning):
            waiting.result(PATIENCE)
