"""RTSP, from a real server."""

import re
import socketserver
import threading
import time
from contextlib import closing

import pytest

from recognd import settings
from recognd.capture import camera as cameras
from recognd.capture import pulse, streams, video
from recognd.capture.camera import Camera
from recognd.capture.sources import open_source
from recognd.demo.clip import Appearance, compose, write_clip
from recognd.protocol.errors import Unavailable
from tests.capture.films import H264, encode
from tests.capture.rtsp import ENCODING, rtsp_server
from tests.capture.servers import delaying_proxy, serving
from tests.support import ANN, wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory, certificates):
    folder = tmp_path_factory.mktemp("rtsp")
    clip = write_clip(folder / "ann.avi", [Appearance(ANN, 1, 0, 1)], 1, rate=5)
    with rtsp_server(folder, clip, {"ann": "Zq7"}, certificates / "own.crt") as server:
        yield server


def first_frame(source, **options):
    with closing(open_source(settings.Camera(source=source, **options))) as feed:
        while feed.grab():
            if (frame := feed.retrieve()) is not None:
                return frame


def refusing(challenge, heard):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                heard.append(line)
                if number := re.match(rb"CSeq: *(\d+)", line):
                    sequence = number[1].decode()
                elif not line.strip():
                    head = f"RTSP/1.0 401 Unauthorized\r\nCSeq: {sequence}\r\n"
                    self.wfile.write(f"{head}WWW-Authenticate: {challenge}\r\n\r\n".encode())

    return Handler


def test_a_stream_whose_first_frame_takes_twelve_seconds_connects(server):
    with delaying_proxy(server.address.partition("/")[0], 12) as slow:
        options = settings.Camera(source=f"rtsp://ann:Zq7@{slow}/door")
        camera = Camera("door", options, lambda doze: open_source(options), lambda: None)
        try:
            wait_for(lambda: not camera.outage(time.monotonic()) and camera.take())
        finally:
            camera.stop()
            camera.join(30)


@pytest.mark.parametrize("through", ["", "opencv:"])
def test_a_certificate_is_refused_until_ca_file_names_it(server, certificates, through):
    source = f"{through}rtsps://ann:Zq7@{server.secure_address}"
    for ca_file in (None, certificates / "authority.crt"):
        with pytest.raises(Unavailable, match=r"certificate is not trusted.*openssl.*ca_file"):
            first_frame(source, ca_file=ca_file)
    assert first_frame(source, ca_file=certificates / "own.crt").shape == (480, 640, 3)


@pytest.mark.parametrize(
    ("presented", "ca_file", "trusted"),
    [
        ("own", None, False),
        ("signed", None, False),
        ("misnamed", "authority", False),
        ("signed", "authority", True),
        ("misnamed", "misnamed", True),
    ],
)
def test_only_a_trusted_camera_hears_the_password(certificates, presented, ca_file, trusted):
    heard, ca_file = [], ca_file and certificates / f"{ca_file}.crt"
    handler = refusing('Basic realm="camera"', heard)
    with (
        serving(handler, certificates / f"{presented}.crt") as host,
        pytest.raises(Unavailable, match="refuses the login" if trusted else "not trusted"),
    ):
        first_frame(f"rtsps://ann:Zq7@{host}/door", ca_file=ca_file)
    assert any(line.startswith(b"Authorization") for line in heard) if trusted else not heard


@pytest.mark.parametrize(
    ("presented", "ciphers", "outcome"),
    [
        ("rsa", "kRSA", "refuses the login"),
        ("short", "DEFAULT", "refuses the login"),
        ("nameless", None, "without a name. Give the camera a new one.*or use its snapshot"),
    ],
)
def test_a_pinned_old_certificate_is_taken_or_the_message_says_what_would_be(
    certificates, presented, ciphers, outcome
):
    heard, certificate = [], certificates / f"{presented}.crt"
    with (
        serving(refusing('Basic realm="camera"', heard), certificate, ciphers) as host,
        pytest.raises(Unavailable, match=outcome),
    ):
        first_frame(f"rtsps://ann:Zq7@{host}/door", ca_file=certificate)
    assert bool(heard) == ("login" in outcome)


@pytest.mark.parametrize(
    "answer",
    [
        b"406 Not Acceptable",
        b"461 Unsupported Transport",
        b"500 Internal Server Error",
        b"200 OK\r\nSession: 5\r\nTransport: RTP/AVP;unicast;client_port=7000-7001",
    ],
    ids=["406", "461", "500", "mismatch"],
)
def test_a_camera_that_will_not_use_tcp_is_read_over_udp(server, answer):
    transports = []

    def refuse_tcp(request):
        if request.startswith(b"SETUP"):
            transports.append("tcp" if b"RTP/AVP/TCP" in request else "udp")
            if transports[-1] == "tcp":
                return b"RTSP/1.0 %b\r\n%b\r\n\r\n" % (answer, re.search(rb"CSeq: \d+", request)[0])

    with delaying_proxy(server.address.partition("/")[0], 0, intercept=refuse_tcp) as proxy:
        assert first_frame(f"rtsp://ann:Zq7@{proxy}/door").shape == (480, 640, 3)
    assert transports == ["tcp", "udp"]


def test_a_silent_camera_is_not_asked_again_for_udp(monkeypatch):
    connections = []

    class Silent(socketserver.StreamRequestHandler):
        def handle(self):
            connections.append(self)
            self.rfile.read()

    for module in (streams, video):
        monkeypatch.setattr(module, "SECONDS_TO_ANSWER", 1)
    with serving(Silent) as host, pytest.raises(Unavailable, match="no answer in 1 s"):
        first_frame(f"rtsp://{host}/door")
    assert len(connections) == 1


def test_the_password_is_blamed_only_when_it_is_refused(server):
    with pytest.raises(Unavailable, match="password"):
        first_frame(f"rtsp://ann:wrong@{server.address}")
    with pytest.raises(Unavailable, match=r"check the address and path$"):
        first_frame(f"rtsp://ann:Zq7@{server.address}bell")


def test_a_camera_says_that_it_waits_for_a_key_frame_and_keeps_its_connection(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(cameras, "STALLED_AFTER", 0.5)
    monkeypatch.setattr(pulse, "SECONDS_TO_OPEN", 3)
    clip = write_clip(tmp_path / "empty.avi", [], 1, rate=5)
    with rtsp_server(tmp_path, clip, encoding=f"{ENCODING} -g 40") as server:
        time.sleep(1)  # the first key frame goes by
        options, attempts = settings.Camera(source=f"rtsp://{server.address}"), []
        camera = Camera(
            "door", options, lambda doze: attempts.append(1) or open_source(options), lambda: None
        )
        try:
            wait_for(lambda: camera.outage(time.monotonic()) and "key frame" in camera.problem)
            wait_for(lambda: not camera.outage(time.monotonic()) and camera.take())
        finally:
            camera.stop()
            camera.join(30)
    assert attempts == [1]


def test_a_digest_that_ffmpeg_lacks_is_named_as_the_cause():
    challenge = 'Digest realm="camera", nonce="1234", algorithm="SHA-256"'
    with (
        serving(refusing(challenge, [])) as host,
        pytest.raises(Unavailable, match=r"asks for SHA-256 digest.*MD5"),
    ):
        first_frame(f"rtsp://ann:Zq7@{host}/door")


@pytest.mark.parametrize(("content", "reason"), [(None, "No such file"), ("x", "no certificate")])
def test_a_bad_ca_file_is_named_as_the_cause(server, tmp_path, content, reason):
    if content:
        (tmp_path / "camera.crt").write_text(content)
    with pytest.raises(Unavailable, match=f"ca_file: .*{reason}"):
        first_frame(f"rtsps://{server.secure_address}", ca_file=tmp_path / "camera.crt")


def test_a_slow_stream_is_not_held_back_to_be_measured(tmp_path):
    frames = compose([], 60, rate=1)
    clip = encode(tmp_path / "a.mp4", frames, f"{H264} -g 1 -tune zerolatency", rate=1)
    with (
        rtsp_server(tmp_path, clip, encoding="-c copy") as server,
        closing(open_source(settings.Camera(source=f"rtsp://{server.address}"))) as feed,
    ):
        arrivals = [feed.grab() and time.monotonic() for _ in range(3)]
    assert arrivals[2] - arrivals[0] > 0.5  # frames that were held back would come in a burst


def test_a_stream_that_drops_out_and_returns_is_picked_up_again(server):
    target, cut = server.address.partition("/")[0], threading.Event()
    with delaying_proxy(target, 0, cut) as proxy:
        options = settings.Camera(source=f"rtsp://ann:Zq7@{proxy}/door")
        camera = Camera("door", options, lambda doze: open_source(options), lambda: None)
        try:
            wait_for(camera.take)
            cut.set()
            wait_for(lambda: camera.outage(time.monotonic()) == "offline")
            camera.take()
            cut.clear()
            wait_for(camera.take)
            assert (camera.connections, camera.problem) == (2, None)
        finally:
            camera.stop()
            camera.join(30)
