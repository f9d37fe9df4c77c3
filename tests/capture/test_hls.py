"""Playlists, from a real server."""

import itertools
import re
import time
from contextlib import closing

import numpy as np
import pytest

from recognd import settings
from recognd.capture import pulse
from recognd.capture.camera import Camera
from recognd.capture.sources import open_source
from recognd.protocol.errors import Unavailable
from tests.capture.films import H264, encode
from tests.capture.servers import http_server
from tests.capture.test_streams import first_frame
from tests.capture.test_video import FRAMES, difference
from tests.support import wait_for

SEGMENT_SECONDS, RATE, SEGMENTS, LISTED = 2, 5, 25, 4


def files_in(folder):
    return lambda request: request.reply((folder / request.path[1:]).read_bytes(), "text/plain")


@pytest.mark.parametrize("layout", ["-hls_segment_type fmp4", "-hls_flags single_file", ""])
def test_a_playlist_is_followed_wherever_it_has_moved(tmp_path, layout):
    (tmp_path / "moved").mkdir()
    encode(tmp_path / "moved/video.m3u8", FRAMES, f"{H264} {layout}")
    (tmp_path / "all.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=9000\nvideo.m3u8\n")

    def answer(request):
        if request.path == "/video.m3u8":
            return request.reply(b"", status=302, Location="/moved/video.m3u8")
        files_in(tmp_path)(request)

    with http_server(answer) as host:
        assert difference(first_frame(f"http://{host}/all.m3u8"), FRAMES[0]) <= 5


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


@pytest.mark.parametrize("prefix", ["", "opencv:"])
@pytest.mark.parametrize("key_at", ["signed", "own"])
def test_encrypted_segments_are_read_with_a_key_from_a_trusted_host(
    certificates, tmp_path, prefix, key_at
):
    (tmp_path / "key").write_bytes(bytes(range(16)))
    with (
        http_server(files_in(tmp_path), certificates / f"{key_at}.crt") as other,
        http_server(files_in(tmp_path), certificates / "signed.crt") as host,
    ):
        (tmp_path / "info").write_text(f"https://{other}/key\n{tmp_path / 'key'}\n")
        options = f"{H264} -g 3 -hls_time 0.2 -hls_key_info_file {tmp_path / 'info'}"
        encode(tmp_path / "a.m3u8", FRAMES, options)
        source, ca_file = f"{prefix}https://{host}/a.m3u8", certificates / "authority.crt"
        if key_at == "own":
            with pytest.raises(Unavailable, match="not trusted"):
                first_frame(source, ca_file=ca_file)
            return
        with closing(open_source(settings.Camera(source=source, ca_file=ca_file))) as feed:
            frames = filter(None, (feed.retrieve() for _ in iter(feed.grab, False)))
            assert all(difference(*pair) <= 5 for pair in zip(frames, FRAMES, strict=True))


@pytest.fixture
def live(tmp_path):
    """The address of a playlist that grows from its first request on. Each frame is lighter."""
    frames = (np.full_like(FRAMES[0], level) for level in range(SEGMENTS * SEGMENT_SECONDS * RATE))
    options = f"{H264} -s 64x48 -g {RATE} -hls_time {SEGMENT_SECONDS} -hls_list_size 0"
    encode(tmp_path / "s.m3u8", frames, options, RATE)
    asked = []

    def answer(request):
        if request.path != "/live.m3u8":
            return files_in(tmp_path)(request)
        asked.append(time.monotonic())
        first = int((asked[-1] - asked[0]) / SEGMENT_SECONDS)
        lines = [f"#EXTM3U\n#EXT-X-TARGETDURATION:{SEGMENT_SECONDS}\n#EXT-X-MEDIA-SEQUENCE:{first}"]
        lines += [f"#EXTINF:{SEGMENT_SECONDS}.0,\ns{n}.ts" for n in range(first, first + LISTED)]
        request.reply("\n".join([*lines, ""]).encode(), "application/vnd.apple.mpegurl")

    with http_server(answer) as host:
        yield f"http://{host}/live.m3u8"


def test_a_live_playlist_is_read_from_its_newest_segment(live):
    newest = (LISTED - 1) * SEGMENT_SECONDS * RATE
    assert np.asarray(first_frame(live)).mean() == pytest.approx(newest, abs=3)


def test_waiting_for_a_segment_is_no_outage_and_its_frames_come_at_their_pace(live, monkeypatch):
    monkeypatch.setattr(pulse, "STALLED_AFTER", 0.3)
    monkeypatch.setattr(pulse, "SLOWEST_GAP", 0.1)
    options, arrivals = settings.Camera(source=live), []
    camera = Camera(
        "door", options, lambda _: open_source(options), lambda: arrivals.append(time.monotonic())
    )
    try:
        wait_for(camera.take)
        while len(arrivals) < 3 * SEGMENT_SECONDS * RATE:
            assert camera.outage(time.monotonic()) is None
            time.sleep(0.02)
    finally:
        camera.stop()
        camera.join(30)
    gaps = [later - earlier for earlier, later in itertools.pairwise(arrivals)]
    assert np.percentile(gaps, 25) > 0.5 / RATE


def test_status_shows_the_delay(home, live):
    home.configure(f'[cameras.door]\nsource = "{live}"')
    home.start()
    wait_for(lambda: home.control.status()["cameras"]["door"]["frames"])
    delay = re.search(r"delay: .* at least ([\d.]+) s old", home.run("status").stdout)
    assert float(delay[1]) >= SEGMENT_SECONDS
