"""Cameras behind HTTP, from a real server."""

import base64
import hashlib
import itertools
import struct
import subprocess
import threading
import time
from contextlib import closing
from urllib.request import parse_http_list, parse_keqv_list

import cv2
import pytest

from recognd import settings
from recognd.capture import web
from recognd.capture.addresses import Address
from recognd.capture.mjpeg import jpegs_in
from recognd.capture.site import Site
from recognd.capture.sources import open_source
from recognd.demo.clip import Appearance, compose
from recognd.protocol.errors import Unavailable
from tests.capture.films import H264, encode
from tests.capture.servers import http_server
from tests.capture.test_streams import first_frame
from tests.support import ANN, PATIENCE, program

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
        (
            lambda: itertools.chain([JPEG], itertools.repeat(bytes(2**16))),
            "image/jpeg",
            "does not end",
        ),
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


@pytest.mark.parametrize(
    ("presented", "ciphers"), [("rsa", "kRSA"), ("short", "DEFAULT"), ("nameless", None)]
)
def test_old_tls_is_put_up_with_for_a_pinned_certificate_alone(certificates, presented, ciphers):
    heard, certificate = [], certificates / f"{presented}.crt"

    def answer(request):
        heard.append(request.path)
        request.reply(JPEG)

    with http_server(answer, certificate, ciphers) as host:
        for ca_file in (None, certificates / "own.crt"):
            with pytest.raises(Unavailable, match=r"not trusted.*openssl.*ca_file"):
                first_frame(f"https://{host}/", ca_file=ca_file)
        assert not heard
        assert first_frame(f"https://{host}/", ca_file=certificate).shape == FRAMES[0].shape


def test_a_pin_is_checked_on_every_connection(certificates):
    heard, pinned = [], certificates / "own.crt"
    with (
        http_server(heard.append, pinned) as host,
        http_server(heard.append, certificates / "signed.crt") as other,
        closing(
            Site(Address("https", host, "", ""), settings.Camera(source=0, ca_file=pinned))
        ) as site,
        pytest.raises(Unavailable, match="not trusted"),
    ):
        site.get(f"https://{other}/")
    assert not heard


def test_a_snapshot_without_a_length_is_still_a_snapshot():
    with (
        http_server(lambda request: request.reply(iter([JPEG]))) as host,
        closing(open_source(settings.Camera(source=f"http://{host}/"))) as feed,
    ):
        assert [feed.grab() and feed.retrieve().shape for _ in range(3)] == [FRAMES[0].shape] * 3


def frames_while_open(chunks, kind, wanted):
    """Serve a stream that then falls silent, and return frames that came before it ended."""
    enough, ended, requests = threading.Event(), threading.Event(), []

    def stream():
        yield from chunks
        enough.wait(min(PATIENCE, 10))
        ended.set()

    def answer(request):
        requests.append(request.path)
        request.reply(stream(), kind)

    with (
        http_server(answer) as host,
        closing(open_source(settings.Camera(source=f"http://{host}/"))) as feed,
    ):
        pictures = filter(None, (feed.retrieve() for _ in iter(feed.grab, False)))
        shapes = [picture.shape for picture in itertools.islice(pictures, wanted)]
        assert not ended.is_set()
        enough.set()
    assert shapes == [FRAMES[0].shape] * wanted
    return len(requests)


MULTIPART = "multipart/x-mixed-replace; boundary=frame"
HEAD = b"Content-Type: image/jpeg\r\n\r\n"


@pytest.mark.parametrize(
    ("start", "part", "kind"),
    [
        pytest.param(b"", b"--frame\r\n" + HEAD + b"%b\r\n", MULTIPART, id="faultless"),
        pytest.param(b"", HEAD + b"%b\r\n--frame\r\n", MULTIPART, id="no first boundary"),
        pytest.param(b"\r\n", b"\r\n--frame\r\n" + HEAD + b"%b", MULTIPART, id="blank lines"),
        pytest.param(b"", b"other\nContent-Length: 9\n\n%b", MULTIPART, id="wrong headers"),
        pytest.param(JPEG[-900:], b"--frame\r\n" + HEAD + b"%b", MULTIPART, id="half a picture"),
        pytest.param(b"", b"%b", "video/x-motion-jpeg", id="bare"),
        pytest.param(b"", b"%b", "image/jpeg", id="typed as a snapshot"),
        pytest.param(b"", HEAD + b"%b\r\n--frame\r\n", "text/html", id="typed as a page"),
    ],
)
def test_mjpeg_is_read_as_it_comes_whatever_lies_between_its_pictures(start, part, kind):
    assert frames_while_open([start, part % JPEG, part % JPEG], kind, wanted=2) == 1


@pytest.mark.parametrize("size", [1, 7, 100_000])
def test_jpegs_are_told_apart_despite_thumbnails_missing_ends_and_any_division(size):
    small = cv2.imencode(".jpg", FRAMES[0][::20, ::20])[1].tobytes()
    with_thumbnail = small[:2] + b"\xff\xe1" + struct.pack(">H", len(small) + 2) + small + small[2:]
    stream = b"\xff\xd9 \xff".join([b"", with_thumbnail, small[:-2] + small])
    chunks = (stream[at : at + size] for at in range(0, len(stream), size))
    assert list(jpegs_in(chunks, 10_000)) == [with_thumbnail, small[:-2], small]
    assert not list(jpegs_in(itertools.chain([small[:-2]], itertools.repeat(b"0" * size)), 10_000))


def with_sound(path, *options):
    silent = encode(path.with_name("silent.mp4"), FRAMES, rate=7)
    inputs = "-f", "lavfi", "-i", "anullsrc", *options, "-i", silent
    command = [program("ffmpeg"), "-v", "error", *inputs, "-t", "2", "-c:v", "copy", "-c:a", "aac"]
    subprocess.run([*command, path], check=True)
    return path.read_bytes()


def test_flv_is_not_held_back_for_sound_that_never_comes(tmp_path):
    flv = bytearray(
        encode(tmp_path / "a.flv", FRAMES, f"{H264} -flvflags no_metadata").read_bytes()
    )
    flv[4] |= 4
    frames_while_open([flv], "video/x-flv", wanted=1)


def test_mpeg_ts_is_not_held_back_for_sound_that_never_comes(tmp_path):
    stream, sound = with_sound(tmp_path / "a.ts"), 0x101
    packets = (stream[at : at + 188] for at in range(0, len(stream), 188))
    kept = [packet for packet in packets if int.from_bytes(packet[1:3]) & 0x1FFF != sound]
    frames_while_open(kept, "video/mp2t", wanted=1)


def test_video_that_is_announced_after_the_first_sound_is_found(tmp_path):
    flv, tags, at = with_sound(tmp_path / "a.flv"), {8: [], 9: [], 18: []}, 13
    while at < len(flv):
        end = at + 15 + int.from_bytes(flv[at + 1 : at + 4])
        tags[flv[at]].append(flv[at:end])
        at = end
    frames_while_open([flv[:13], *tags[8][:5], *tags[9]], "video/x-flv", wanted=1)
