"""Cameras behind HTTP: a URL gives one picture at each request, a stream, or a playlist."""

import time
from contextlib import ExitStack, closing

from recognd.capture.addresses import Address
from recognd.capture.correction import Correction
from recognd.capture.feed import Doze, Feed
from recognd.capture.mjpeg import START_OF_JPEG, Multipart, jpegs_in
from recognd.capture.photos import STILL, is_picture, load_photo
from recognd.capture.site import MAX_BYTES, PLAYLIST, Body, Site
from recognd.plugin import Image
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.settings import Camera

SECONDS_FOR_PICTURE = 5.0
"""The longest gap between frames that is provided for."""
ON_ARRIVAL = {"use_wallclock_as_timestamps": "1"}
"""MJPEG has no clock. FFmpeg would assume 25 frames a second, and a slow camera doze too long."""


def open_web(address: Address, probing: dict[str, str], camera: Camera, doze: Doze | None) -> Feed:
    with ExitStack() as stack:
        site = stack.enter_context(closing(Site(address, camera)))
        body = stack.enter_context(closing(site.get()))
        is_mjpeg = _is_mjpeg(body)
        if not is_mjpeg and (is_picture(body.start) or body.kind.startswith("image/")):
            feed: Feed = Snapshots(site, _picture_in(body, address), camera)
        elif body.start.startswith(PLAYLIST):
            from recognd.capture.hls import Playlist

            feed = Playlist(site, body.url, probing, camera, doze)
        else:
            from recognd.capture.streams import open_stream

            if is_mjpeg:
                parts = Multipart(jpegs_in(iter(lambda: body.read(2**20), b""), MAX_BYTES))
                feed = open_stream(address, probing | ON_ARRIVAL, camera, doze, parts, "mpjpeg")
            elif body.has_length:
                stack.close()  # FFmpeg must ask for itself, since it will seek
                return open_stream(address, probing, camera, doze)
            else:
                feed = open_stream(address, probing, camera, doze, body)
        feed.resources.push(stack.pop_all())
        return feed


def _is_mjpeg(body: Body) -> bool:
    if body.start.startswith(START_OF_JPEG):  # as a snapshot does
        return not body.has_length and body.repeats_jpeg(2 * SECONDS_FOR_PICTURE)
    # Only its type tells a stream that starts in the middle of a picture.
    return body.leads_to_jpeg or body.kind.startswith(("multipart/", "video/x-motion-jpeg"))


def _picture_in(body: Body, address: Address) -> Image:
    content = body.whole(SECONDS_FOR_PICTURE)
    try:
        return load_photo(content, STILL)[0]
    except RecogndError as error:
        raise address.failure(f"its picture is refused: {error}") from None


class Snapshots(Feed):
    paced = True

    def __init__(self, site: Site, first: Image, camera: Camera) -> None:
        super().__init__()
        self._site, self._correction = site, Correction.of(camera)
        self._first: Image | None = first
        self._opened_at, self._failed = time.monotonic(), False
        self.interval, self.time = camera.interval, -camera.interval

    def grab(self) -> bool:
        self.time = max(self.time + self.interval, time.monotonic() - self._opened_at)
        return True

    def retrieve(self) -> Image | None:
        picture, self._first = self._first, None
        if picture is None:
            try:
                with closing(self._site.get()) as body:
                    picture = _picture_in(body, self._site.address)
            except Unavailable:
                if self._failed:
                    raise
        self._failed = picture is None  # a busy camera drops a request now and then
        return None if picture is None else self._correction.apply(picture)
