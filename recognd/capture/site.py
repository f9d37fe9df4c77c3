"""Requests to a camera over HTTP, with its login, its certificate and limits on its answers."""

import string
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import islice, tee
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from recognd.capture.addresses import Address, LoginRefused
from recognd.capture.certificates import Trust
from recognd.capture.feed import SECONDS_TO_ANSWER
from recognd.capture.mjpeg import START_OF_JPEG, jpegs_in
from recognd.capture.photos import SIGNATURE_BYTES, is_picture
from recognd.settings import Camera

MAX_BYTES = 32_000_000
"""Several times a 4K JPEG at the highest quality, or a few seconds of 4K video."""
PLAYLIST = b"#EXTM3U"
TEXT = string.printable.encode()
MAX_PREAMBLE = 1024
"""Bytes of boundaries and headers before an MJPEG stream's first picture."""


class Site:
    """One camera's address, with a connection and a login that last from request to request."""

    def __init__(self, address: Address, camera: Camera) -> None:
        self.address = address
        self._trust = Trust(address, camera.ca_file)
        self._login: AuthBase | None = None
        self._session = requests.Session()
        self._session.trust_env = False  # no proxy and no .netrc get a say
        # A pinned certificate is checked by the adapter instead, before any request is sent.
        self._session.verify = False if self._trust.fingerprint else self._trust.file or True
        self._session.headers["Accept-Encoding"] = "identity"
        self._session.mount("https://", _Verifying(self._trust))

    def get(self, link: str | None = None, headers: dict[str, str] | None = None) -> "Body":
        """Ask for the camera's address, or for a link that it gave."""
        url = link or self.address.without_login
        is_own = not link or urlsplit(link)[:2] == urlsplit(self.address.without_login)[:2]
        response = self._request(url, headers, self._login if is_own else None)
        if response.status_code == 401 and is_own and self._login is None:
            response.close()
            digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
            user, password = self.address.user, self.address.password
            self._login = (
                HTTPDigestAuth(user, password)
                if digest
                else HTTPBasicAuth(user.encode(), password.encode(errors="surrogateescape"))
            )
            response = self._request(url, headers, self._login)
        try:
            if response.status_code == 401:
                raise LoginRefused(self.address)
            if not response.ok:
                advice = "check the address and path"
                raise self.address.failure(f"it answers with HTTP {response.status_code}; {advice}")
            return Body(response, self.address)
        except BaseException:
            response.close()
            raise

    def close(self) -> None:
        self._session.close()

    def _request(
        self, url: str, headers: dict[str, str] | None, login: AuthBase | None
    ) -> requests.Response:
        """The library's own messages quote the path, which may hold a secret."""
        try:
            return self._session.get(
                url, headers=headers, auth=login, stream=True, timeout=SECONDS_TO_ANSWER
            )
        except requests.exceptions.SSLError:
            if self.address.is_encrypted:
                self._trust.connect().close()  # raises with the exact reason
            raise self._trust.refusal("that of another host, to which it points") from None
        except requests.Timeout:
            raise self.address.failure(f"no answer in {SECONDS_TO_ANSWER:.0f} s") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            raise self.address.failure("the request fails; check the address and path") from None


class Body:
    """An answer whose first bytes have been read, to tell what it is."""

    def __init__(self, response: requests.Response, address: Address) -> None:
        self._response, self._address = response, address
        self.url = response.url
        self.kind = response.headers.get("Content-Type", "").lower()
        self.has_length = "Content-Length" in response.headers and "multipart" not in self.kind
        self._unread = self.start = b""
        while more := self.read(MAX_PREAMBLE):
            self.start += more
            if len(self.start.lstrip(TEXT)) >= SIGNATURE_BYTES or len(self.start) >= MAX_PREAMBLE:
                break
        self.leads_to_jpeg = self.start.lstrip(TEXT).startswith(START_OF_JPEG)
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

    def whole(self, seconds: float) -> bytes:
        return b"".join(self._chunks(seconds))

    def _chunks(self, seconds: float) -> Generator[bytes, None, None]:
        """Yield the rest of an answer that is expected to end."""
        size, deadline = 0, time.monotonic() + seconds
        overdue = threading.Timer(seconds, self._cut_off)
        overdue.daemon = True
        overdue.start()
        try:
            while size <= MAX_BYTES and (more := self.read(2**20)):
                size += len(more)
                yield more
        finally:
            overdue.cancel()
        if size > MAX_BYTES or time.monotonic() >= deadline:
            limits = f"{seconds:.0f} s and {MAX_BYTES // 10**6} MB"
            raise self._address.failure(f"its answer does not end within {limits}")

    def repeats_jpeg(self, seconds: float) -> bool:
        """Look ahead for a second picture. What is read on the way is kept for the next reader."""
        with closing(self._chunks(seconds)) as chunks:
            scanned, kept = tee(chunks)
            found = len(list(islice(jpegs_in(scanned, MAX_BYTES), 2)))
        self._unread = b"".join(kept)
        return found == 2

    def close(self) -> None:
        self._response.close()

    def _cut_off(self) -> None:
        with suppress(OSError, RuntimeError, ValueError):  # it has ended in this very moment
            self._response.raw.shutdown()

    def _is_media(self) -> bool:
        """Small servers call whatever they send HTML."""
        return self.leads_to_jpeg or is_picture(self.start) or self.start.startswith(PLAYLIST)


class _Verifying(HTTPAdapter):
    def __init__(self, trust: Trust) -> None:
        self._checks: dict[str, Any] = {
            "ssl_context": trust.context,
            "assert_fingerprint": trust.fingerprint,
        }
        super().__init__()

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, **(options | self._checks))
