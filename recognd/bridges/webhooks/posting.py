"""One attempt at a delivery. Nothing that it reports holds the address, which can be a secret."""

import ssl
import time
from contextlib import suppress
from http import HTTPStatus
from importlib.metadata import version
from typing import NamedTuple
from urllib.parse import unquote

import urllib3
from urllib3 import exceptions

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
        try:
            url = urllib3.util.parse_url(options.url)
        except exceptions.LocationParseError:
            url = urllib3.util.Url()
        if url.scheme not in ("http", "https") or not url.host:
            raise RecogndError("the url must be a whole address, starting with https:// or http://")
        self._url, self._timeout = url._replace(auth=None).url, options.timeout
        self._headers = urllib3.make_headers(
            user_agent=f"recognd/{version('recognd')}", basic_auth=url.auth and unquote(url.auth)
        )
        self._headers |= {"content-type": "application/json", "connection": "close"}
        self._pool = urllib3.PoolManager(ssl_context=trusting(options.ca_file), retries=False)

    def post(self, delivery: Delivery, seconds_left: float) -> Failure | None:
        signature = signed_headers(self._keys, delivery.id, int(time.time()), delivery.body)
        try:
            response = self._pool.request(
                "POST",
                self._url,
                body=delivery.body,
                headers=self._headers | signature,
                redirect=False,
                preload_content=False,  # the reply's body is of no use, and might never end
                timeout=urllib3.Timeout(self._timeout, connect=min(self._timeout, seconds_left)),
            )
        except (exceptions.HTTPError, OSError, ValueError) as error:
            return Failure(_reason(error))
        response.close()
        response.release_conn()
        return None if 200 <= response.status < 300 else _refusal(response)


def _refusal(response: urllib3.BaseHTTPResponse) -> Failure:
    reason, rest = f"it answered {response.status}", None
    if 300 <= response.status < 400:
        reason += ", and redirects are not followed"
    with suppress(exceptions.InvalidHeader, ValueError, OverflowError):
        rest = urllib3.Retry().get_retry_after(response)
    if rest is not None or response.status in OVERLOADED:
        rest = min(rest or 0, LONGEST_REST)
    return Failure(reason, rest, gone=response.status == HTTPStatus.GONE)


def _reason(error: Exception) -> str:
    if isinstance(cause := next(iter(error.args), None), ssl.SSLCertVerificationError):
        return f"bad certificate: {cause.verify_message}"
    if isinstance(error, exceptions.SSLError):
        return "the TLS handshake failed"
    if isinstance(error, exceptions.NameResolutionError):
        return "its host's name is not found"
    if isinstance(error, exceptions.NewConnectionError):
        return "cannot connect"
    if isinstance(error, exceptions.TimeoutError):
        return "no answer in time"
    return "the connection broke"
