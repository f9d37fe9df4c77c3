"""Cameras behind HTTP: a URL gives one picture at each request, a stream, or a playlist."""

import io
import time
from contextlib import ExitStack, closing

from recognd.capture.addresses import Address
from recognd.capture.feed import SECONDS_TO_ANSWER, Doze, Feed
from recognd.capture.photos import STILL, is_picture, load_photo
from recognd.capture.planes import turned
from recognd.capture.site import PLAYLIST, Body, Site
from recognd.plugin import Image
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.settings import Camera

SECONDS_FOR_PICTURE = 5.0
"""The longest gap between frames that is provided for."""


def open_web(address: Address, camera: Camera, doze: Doze | None) -> Feed:
    with ExitStack() as stack:
        site = stack.enter_context(closing(Site(address, camera)))
        body = stack.enter_context(closing(site.get()))
        if is_picture(body.start) or body.kind.startswith("image/"):
            feed: Feed = Snapshots(site, _picture_in(body, address), camera)
        elif body.start.startswith(PLAYLIST) and address.is_encrypted:
            feed = _open_playlist(site, body.url, camera, doze)
        else:
            from recognd.capture.streams import open_stream

            if body.has_length or body.start.startswith(PLAYLIST):
                stack.close()  # FFmpeg must ask for itself, since it will seek or follow links
                return open_stream(address, camera, doze)
            feed = open_stream(address, camera, doze, body)
        feed.resources.push(stack.pop_all())
        return feed


def _open_playlist(site: Site, url: str, camera: Camera, doze: Doze | None) -> Feed:
    """Fetch the links for FFmpeg, which would check the certificate of the first request alone."""
    import av

    from recognd.capture.video import Video, open_container

    failure = site.address.failure("its playlist leads to no video that can be read")

    def fetch(link: str, flags: int, options: dict[str, str]) -> io.BytesIO:
        nonlocal failure
        headers = {}
        if "end_offset" in options:
            headers["Range"] = f"bytes={options['offset']}-{int(options['end_offset']) - 1}"
        try:
            with closing(site.get(link, headers)) as body:
                return io.BytesIO(body.whole(SECONDS_TO_ANSWER))
        except Unavailable as error:  # raised through FFmpeg, it would be printed as a traceback
            failure = error
            return io.BytesIO()

    one_at_a_time = {"http_persistent": "0", "http_multiple": "0"}
    try:
        container = open_container(url, one_at_a_time, format="hls", io_open=fetch)
    except av.FFmpegError:
        raise failure from None
    video = Video(container, str(site.address), camera.decoder_threads, camera.rotate, doze)
    video.paced = True
    return video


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
        self._site, self._rotate = site, camera.rotate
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
        return None if picture is None else turned(picture, self._rotate)
