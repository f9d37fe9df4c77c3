"""One attempt at a delivery. Nothing that it reports holds the address, which can be a secret."""

import base64
import re
import socket
import ssl
import time
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from importlib.metadata import version
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry, Url, parse_url

from recognd.bridges.webhooks.exchange import Exchange
from recognd.bridges.webhooks.outbox import Delivery
from recognd.bridges.webhooks.signing import keys_in, signed_headers
from recognd.protocol.errors import RecogndError
from recognd.settings import Webhook
from recognd.settings.file import read_credential
from recognd.system.tls import trusting

OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
LONGEST_REST = 300.0


class Failure(NamedTuple):
    reason: str
    rest: float | None = None
    """The seconds for which the receiver wants nothing, if it is overloaded."""
    gone: bool = False


class Poster:
    def __init__(self, options: Webhook) -> None:
        credential = options.secret_credential
        self._keys = keys_in(read_credential(credential) if credential else options.secret or "")
        self._url, self._timeout = _parsed(options.url), options.timeout
        if options.ca_file and self._url.scheme != "https":
            raise RecogndError("a ca_file needs a url that starts with https://")
        self._tls = trusting(options.ca_file)
        self._headers = {
            "user-agent": f"recognd/{version('recognd')}",
            "content-type": "application/json",
            "connection": "close",
        }
        if self._url.auth:
            login = base64.b64encode(unquote_to_bytes(self._url.auth)).decode()
            self._headers["authorization"] = f"Basic {login}"

    def post(self, delivery: Delivery, seconds_left: float) -> Failure | None:
        signature = signed_headers(self._keys, delivery.id, int(time.time()), delivery.body)
        now, headers = time.monotonic(), self._headers | signature
        connect_by, finish_by = now + min(self._timeout, seconds_left), now + self._timeout
        with closing(Exchange(self._url, self._tls, connect_by, finish_by)) as exchange:
            try:
                exchange.connect()
            except OSError as error:
                return Failure(_why_unreachable(error))
            try:
                exchange.request("POST", self._url.request_uri, delivery.body, headers)
                response = exchange.final_answer()
            except TimeoutError:
                return Failure("no answer in time")
            except (HTTPException, OSError, ValueError):
                return Failure("the connection broke")
        return None if 200 <= response.status < 300 else _refusal(response)


def _parsed(address: str) -> Url:
    with suppress(ValueError):
        url = parse_url(address)
        if url.host and url.host.encode("idna") and not re.search(r"[\s\x7f]", url.host):
            return url
    raise RecogndError("the url must be a whole address, starting with https:// or http://")


def _refusal(response: HTTPResponse) -> Failure:
    reason, rest = f"it answered {response.status}", None
    if 300 <= response.status < 400:
        reason += ", and redirects are not followed"
    with suppress(InvalidHeader, ValueError, OverflowError):
        rest = Retry().parse_retry_after(response.headers.get("retry-after", ""))
    if rest is not None or response.status in OVERLOADED:
        rest = min(rest or 0, LONGEST_REST)
    return Failure(reason, rest, gone=response.status == HTTPStatus.GONE)


def _why_unreachable(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"bad certificate: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return "the TLS handshake failed"
    if isinstance(error, socket.gaierror):
        return "its host's name is not found"
    return "no answer in time" if isinstance(error, TimeoutError) else "cannot connect"
