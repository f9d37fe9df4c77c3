"""Cameras behind HTTP, from a real server."""

import base64
import hashlib
import itertools
import struct
import time
from contextlib import closing
from urllib.request import parse_http_list, parse_keqv_list

import cv2
import pytest

from recognd import settings
from recognd.capture import web
from recognd.capture.sources import open_source
from recognd.demo.clip import Appearance, compose
from recognd.protocol.errors import Unavailable
from tests.capture.films import H264, encode
from tests.capture.servers import http_server
from tests.capture.test_streams import first_frame
from tests.support import ANN

FRAMES = list(compose([Appearance(ANN, 1, 0, 1)], 1, 7))
ANN_JPEGS = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in FRAMES]
EMPTY_JPEGS = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in compose([], 1, 7)]
JPEG = ANN_JPEGS[0]
SIZE_AT = JPEG.index(b"\xff\xc0") + 5
GIGAPIXEL = JPEG[:SIZE_AT] + struct.pack(">HH", 32_000, 32_000) + JPEG[SIZE_AT + 4 :]


def test_a_snapshot_camera_stays_online_and_names_a_resident_within_two_requests(home):
    pictures, served = [itertools.cycle(EMPTY_JPEGS)], []

    def answer(request):
        served.append(next(pictures[0]))
        request.reply(served[-1])

    home.enroll("Ann", ANN)
    with http_server(answer) as host:
        home.configure(f'[cameras.door]\nsource = "http://{host}/snapshot.jpg"\ninterval = 0.7')
        listener = home.listen()
        home.start()
        listener.until("heartbeat", cameras={"door": "online"})
        pictures[0] = itertools.chain(ANN_JPEGS[:2], itertools.cycle(EMPTY_JPEGS))
        listener.until("identity", name="Ann")
        listener.until("departure", name="Ann")
        assert home.control.status()["cameras"]["door"]["connections"] == 1
    assert all(event["state"] == "online" for event in listener.seen if event["type"] == "camera")


def test_one_failed_snapshot_is_passed_over_but_not_two():
    statuses = iter([200, 503, 200, 503, 503])
    with (
        http_server(lambda request: request.reply(JPEG, status=next(statuses))) as host,
        closing(open_source(settings.Camera(source=f"http://{host}/", rotate=90))) as feed,
    ):
        frames = [feed.retrieve() for _ in range(4)]
        assert [frame is None or frame.shape for frame in frames] == [(640, 480, 3), True] * 2
        with pytest.raises(Unavailable, match="HTTP 503"):
            feed.retrieve()


def dripping():
    yield JPEG[:100]
    time.sleep(3)


@pytest.mark.parametrize(
    ("body", "kind", "reason"),
    [
        (lambda: b"<!DOCTYPE html><form>Sign in", "text/html", "login page"),
        (lambda: b"<html><form>Sign in</form>", "image/jpeg", "login page"),
        (lambda: b'[{"error": "please log in"}]', "text/html", "login page"),
        (lambda: itertools.repeat(JPEG), "image/jpeg", "does not end"),
        (dripping, "image/jpeg", "does not end"),
        (lambda: GIGAPIXEL, "image/jpeg", "more than 50 megapixels"),
        (lambda: JPEG[:5000], "image/jpeg", "damaged"),
        (lambda: b"", "image/jpeg", "empty"),
    ],
)
def test_what_is_no_picture_is_refused_with_the_reason(monkeypatch, body, kind, reason):
    monkeypatch.setattr(web, "SECONDS_FOR_PICTURE", 0.5)
    with (
        http_server(lambda request: request.reply(body(), kind)) as host,
        pytest.raises(Unavailable, match=reason) as refusal,
    ):
        first_frame(f"http://{host}/Zq7")
    assert "Zq7" not in str(refusal.value)


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
def test_digest_authentication_works(algorithm):
    def digest(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    def answer(request):
        told = parse_keqv_list(parse_http_list(request.headers.get("Authorization", "")[7:]))
        if told:
            secret, what = digest("ann", "camera", "p@ss%41"), digest("GET", request.path)
            if told["response"] == digest(secret, "77", told["nc"], told["cnonce"], "auth", what):
                return request.reply(JPEG)
        challenge = f'Digest realm="camera", nonce="77", qop="auth", algorithm={algorithm}'
        request.reply(b"<html>", "text/html", 401, WWW_Authenticate=challenge)

    with http_server(answer) as host:
        assert first_frame(f"http://ann:p@ss%41@{host}/a.jpg").shape == FRAMES[0].shape
        with pytest.raises(Unavailable, match="refuses the login"):
            first_frame(f"http://ann:wrong@{host}/a.jpg")


@pytest.mark.parametrize(
    ("presented", "ca_file", "trusted"),
    [
        ("own", None, False),
        ("misnamed", "authority", False),
        ("own", "own", True),
        ("signed", "authority", True),
    ],
)
@pytest.mark.parametrize("video", [False, True], ids=["snapshot", "video"])
def test_only_a_trusted_camera_hears_the_password(
    certificates, tmp_path, presented, ca_file, trusted, video
):
    heard, ca_file = [], ca_file and certificates / f"{ca_file}.crt"
    content = encode(tmp_path / "a.mkv", FRAMES).read_bytes() if video else JPEG

    def answer(request):
        heard.append(request.headers.get("Authorization"))
        if heard[-1] == f"Basic {base64.b64encode(b'ann:Zq7').decode()}":
            return request.reply(content, "application/octet-stream")
        request.reply(b"", status=401, WWW_Authenticate='Basic realm="camera"')

    with http_server(answer, certificates / f"{presented}.crt") as host:
        if trusted:
            assert first_frame(f"https://ann:Zq7@{host}/", ca_file=ca_file).shape == (480, 640, 3)
        else:
            with pytest.raises(Unavailable, match=r"not trusted.*ca_file"):
                first_frame(f"https://ann:Zq7@{host}/", ca_file=ca_file)
            assert not heard


@pytest.mark.parametrize("boundary", [b"--frame", b"\r\n--frame"])
def test_an_mjpeg_stream_is_read_over_one_connection(boundary):
    part, requests = boundary + b"\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n", []

    def answer(request):
        requests.append(request.path)
        parts = (part % jpeg for jpeg in ANN_JPEGS)
        request.reply(parts, "multipart/x-mixed-replace; boundary=frame")

    with (
        http_server(answer) as host,
        closing(open_source(settings.Camera(source=f"http://{host}/stream"))) as feed,
    ):
        shapes = [feed.retrieve().shape for _ in iter(feed.grab, False)]
    assert shapes == [FRAMES[0].shape] * len(FRAMES)
    assert requests == ["/stream"]


def test_a_playlist_is_followed(tmp_path):
    encode(tmp_path / "live.m3u8", FRAMES, H264)

    def answer(request):
        request.reply((tmp_path / request.path[1:]).read_bytes(), "application/x-mpegurl")

    with http_server(answer) as host:
        assert first_frame(f"http://{host}/live.m3u8").shape == FRAMES[0].shape


@pytest.mark.parametrize("segments_at", ["signed", "own"])
def test_the_links_of_a_playlist_are_checked_too(certificates, tmp_path, segments_at):
    encode(tmp_path / "live.m3u8", FRAMES, H264)
    playlist, heard = (tmp_path / "live.m3u8").read_text(), []

    def segment(request):
        heard.append(request.headers.get("Authorization"))
        request.reply((tmp_path / "live0.ts").read_bytes(), "video/mp2t")

    def index(request):
        if "Authorization" not in request.headers:
            return request.reply(b"", status=401, WWW_Authenticate='Basic realm="camera"')
        request.reply(playlist.replace("live0", f"https://{other}/live0").encode(), "text/plain")

    with (
        http_server(segment, certificates / f"{segments_at}.crt") as other,
        http_server(index, certificates / "signed.crt") as host,
    ):
        source, ca_file = f"https://ann:Zq7@{host}/live.m3u8", certificates / "authority.crt"
        if segments_at == "signed":
            assert first_frame(source, ca_file=ca_file).shape == FRAMES[0].shape
            assert heard == [None]
        else:
            with pytest.raises(Unavailable, match="not trusted"):
                first_frame(source, ca_file=ca_file)
            assert not heard
