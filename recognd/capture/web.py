"""Cameras behind HTTP: a URL gives either one picture at each request, or a stream."""

import threading
import time
from contextlib import ExitStack, closing, suppress
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth, HTTPDigestAuth

from recognd.capture.addresses import Address, LoginRefused
from recognd.capture.certificates import Trust
from recognd.capture.feed import SECONDS_TO_ANSWER, Doze, Feed
from recognd.capture.photos import SIGNATURE_BYTES, STILL, is_picture, load_photo
from recognd.capture.planes import turned
from recognd.plugin import Image
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.settings import Camera

SECONDS_FOR_PICTURE = 5.0
MAX_PICTURE_BYTES = 32_000_000
"""Several times a 4K JPEG at the highest quality."""
PLAYLISTS = (b"#EXTM3U", b"<?xml")


def open_web(address: Address, camera: Camera, doze: Doze | None) -> Feed:
    with ExitStack() as stack:
        site = stack.enter_context(closing(Site(address, camera)))
        body = stack.enter_context(closing(site.get()))
        if is_picture(body.start) or body.kind.startswith("image/"):
            feed: Feed = Snapshots(site, body.picture(), camera)
        else:
            from recognd.capture.streams import open_stream

            if body.has_length or body.start.startswith(PLAYLISTS):
                stack.close()  # FFmpeg must ask for itself, since it will seek or follow links
                return open_stream(address, camera, doze)
            feed = open_stream(address, camera, doze, body)
        feed.resources.push(stack.pop_all())
        return feed


class Site:
    """One camera's address, with a connection and a login that last from request to request."""

    def __init__(self, address: Address, camera: Camera) -> None:
        self.address = address
        self._trust = Trust(address, camera.ca_file)
        self._session = requests.Session()
        self._session.trust_env = False  # no proxy and no .netrc get a say
        self._session.verify = self._trust.file or True
        self._session.headers["Accept-Encoding"] = "identity"
        self._session.mount("https://", _Verifying(self._trust))

    def get(self) -> "Body":
        response = self._request()
        if response.status_code == 401 and self._session.auth is None:
            response.close()
            digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
            user, password = self.address.user, self.address.password
            self._session.auth = (
                HTTPDigestAuth(user, password)
                if digest
                else HTTPBasicAuth(user.encode(), password.encode(errors="surrogateescape"))
            )
            response = self._request()
        try:
            if response.status_code == 401:
                raise LoginRefused(self.address)
            if not response.ok:
                advice = "check the address, path and password"
                raise self.address.failure(f"it answers with HTTP {response.status_code}; {advice}")
            return Body(response, self.address)
        except BaseException:
            response.close()
            raise

    def close(self) -> None:
        self._session.close()

    def _request(self) -> requests.Response:
        """The library's own messages quote the path, which may hold a secret."""
        url = self.address.without_login
        try:
            return self._session.get(url, stream=True, timeout=SECONDS_TO_ANSWER)
        except requests.exceptions.SSLError:
            if self.address.is_encrypted:
                self._trust.connect().close()  # raises with the exact reason
            raise self._trust.refusal("after a redirection") from None
        except requests.Timeout:
            raise self.address.failure(f"no answer in {SECONDS_TO_ANSWER:.0f} s") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            raise self.address.failure() from None


class Body:
    """An answer whose first bytes have been read, to tell what it is."""

    def __init__(self, response: requests.Response, address: Address) -> None:
        self._response, self._address = response, address
        self.kind = response.headers.get("Content-Type", "").lower()
        self.has_length = "Content-Length" in response.headers
        self._unread = self.start = b""
        while len(self.start) < SIGNATURE_BYTES and (more := self.read(SIGNATURE_BYTES)):
            self.start += more
        self._unread = self.start
        is_page = self.start.lstrip().lower().startswith((b"<!doctype", b"<html"))
        if is_page or (self.kind.startswith("text/html") and not self._is_media()):
            raise address.failure(
                "it gives a web page, perhaps a login page, and no picture or video; "
                "use the camera's snapshot or stream URL"
            )

    def read(self, size: int) -> bytes:
        """Return what has arrived, up to a size; or nothing, once the connection is over."""
        if self._unread:
            part, self._unread = self._unread[:size], self._unread[size:]
            return part
        try:
            return self._response.raw.read1(size, decode_content=True) or b""
        except (OSError, urllib3.exceptions.HTTPError):
            return b""

    def picture(self) -> Image:
        content, deadline = bytearray(), time.monotonic() + SECONDS_FOR_PICTURE
        overdue = threading.Timer(SECONDS_FOR_PICTURE, self._cut_off)
        overdue.daemon = True
        overdue.start()
        try:
            while len(content) <= MAX_PICTURE_BYTES and (more := self.read(2**20)):
                content += more
        finally:
            overdue.cancel()
        if len(content) > MAX_PICTURE_BYTES or time.monotonic() >= deadline:
            limits = f"{SECONDS_FOR_PICTURE:.0f} s and {MAX_PICTURE_BYTES // 10**6} MB"
            raise self._address.failure(f"its picture does not end within {limits}")
        try:
            return load_photo(bytes(content), STILL)[0]
        except RecogndError as error:
            raise self._address.failure(f"its picture is refused: {error}") from None

    def close(self) -> None:
        self._response.close()

    def _cut_off(self) -> None:
        with suppress(OSError, RuntimeError, ValueError):  # it has ended in this very moment
            self._response.raw.shutdown()

    def _is_media(self) -> bool:
        """Small servers call whatever they send HTML."""
        return is_picture(self.start) or self.start.lstrip().startswith((b"--", b"#EXTM3U"))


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
                    picture = body.picture()
            except Unavailable:
                if self._failed:
                    raise
        self._failed = picture is None  # a busy camera drops a request now and then
        return None if picture is None else turned(picture, self._rotate)


class _Verifying(HTTPAdapter):
    def __init__(self, trust: Trust) -> None:
        self._checks: dict[str, Any] = {
            "ssl_context": trust.context,
            "assert_fingerprint": trust.fingerprint,
        }
        super().__init__()

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, **(options | self._checks))
