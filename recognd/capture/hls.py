"""HLS. FFmpeg follows the playlist, but would check the certificate of the first request alone."""

import base64
import io
import re
import time
from contextlib import closing
from urllib.parse import urljoin

import av

from recognd.capture.correction import Correction
from recognd.capture.feed import SECONDS_TO_ANSWER, Doze
from recognd.capture.pulse import SLOWEST_GAP
from recognd.capture.site import PLAYLIST, Site
from recognd.capture.video import Video, open_container
from recognd.protocol.errors import Unavailable
from recognd.settings import Camera

OPTIONS = {
    "live_start_index": "-1",
    "max_reload": "1000",  # waiting for a segment ends with the timeout, and not with a count
    "http_persistent": "0",
    "http_multiple": "0",
}
ENCRYPTED = "crypto+"
LINK = re.compile(r'^[^#\s]\S*|(?<=URI=")[^"]*', re.MULTILINE)
SEGMENT = re.compile(r"^#EXTINF:\s*(\d+\.?\d*).*\s+(?:#.*\s+)*(\S+)", re.MULTILINE)
DURATION = re.compile(r"^(#EXTINF|#EXT-X-TARGETDURATION):\s*[\d.]+", re.MULTILINE)
HASTE = 1.1
"""Live video is played this much too fast, until each segment is taken as soon as it appears."""


class Playlist(Video):
    paced = True

    def __init__(
        self, site: Site, url: str, probing: dict[str, str], camera: Camera, doze: Doze | None
    ) -> None:
        self._site = site
        self._failure = site.address.failure("its playlist leads to no video that can be read")
        self._begun_by: dict[str, float] = {}
        """For each live segment, the latest time at which its recording can have begun."""
        try:
            container = open_container(url, OPTIONS | probing, format="hls", io_open=self._fetch)
        except av.FFmpegError:
            raise self._failure from None
        label, correction = str(site.address), Correction.of(camera)
        super().__init__(container, label, camera.decoder_threads, correction, doze)
        self._opened_at, self._played = time.monotonic(), 0.0

    def grab(self) -> bool:
        due, self.time = self.time, self._played
        grabbed = super().grab()
        step, self._played = max(self.time - self._played, 0), max(self.time, self._played)
        due += min(step, SLOWEST_GAP) / (HASTE if self.delay else 1)
        # A segment that comes late is not rushed through, or most of its frames would be dropped.
        self.time = max(due, time.monotonic() - self._opened_at)
        return grabbed

    def _fetch(self, link: str, flags: int, options: dict[str, str]) -> io.BytesIO:
        url, headers = link.removeprefix(ENCRYPTED), {}
        if "end_offset" in options:
            headers["Range"] = f"bytes={options['offset']}-{int(options['end_offset']) - 1}"
        try:
            with closing(self._site.get(url, headers)) as body:
                content = body.whole(SECONDS_TO_ANSWER)
        except Unavailable as error:  # raised through FFmpeg, it would be printed as a traceback
            self._failure = error
            return io.BytesIO()
        if url in self._begun_by:
            self.delay = time.monotonic() - self._begun_by[url]
        if link != url:
            content = _decrypted(content, options["key"], options["iv"])
        elif content.startswith(PLAYLIST):
            content = self._adapted(content.decode(errors="replace"), body.url).encode()
        return io.BytesIO(content)

    def _adapted(self, playlist: str, url: str) -> str:
        playlist = LINK.sub(lambda link: urljoin(url, link[0]), playlist)  # it may have moved
        if "#EXT-X-ENDLIST" in playlist:
            return playlist
        begun, self._begun_by = time.monotonic(), {}
        for seconds, link in reversed(SEGMENT.findall(playlist)):
            begun -= float(seconds)
            self._begun_by[link] = begun
        # FFmpeg waits for a segment's length before it looks for the next, and so falls behind.
        return DURATION.sub(r"\1:1", playlist)


def _decrypted(segment: bytes, key: str, iv: str) -> bytes:
    """Python has no AES, so borrow FFmpeg's."""
    url = f"{ENCRYPTED}data:application/octet-stream;base64,{base64.b64encode(segment).decode()}"
    try:
        with open_container(url, {"key": key, "iv": iv}, format="data") as container:
            return b"".join(map(bytes, container.demux()))
    except av.FFmpegError:
        return b""
