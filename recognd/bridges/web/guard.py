"""What keeps other sites away from the console: Host and Origin checks, and response headers."""

import re
from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recognd.protocol.errors import Code

API, COMPREFACE = "/v1", "/api/v1"
PROOF_HEADER = "x-recognd-proof"
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
HOST_HEADER = re.compile(r"(?:\[(?P<address>[\da-f:.]+)\]|(?P<name>[\w.-]+))(?::\d{1,5})?")

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": POLICY,
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app = app
        self._hosts = {host.lower() for host in (*LOOPBACK_NAMES, *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        objection = self._objection(scope) if scope["type"] == "http" else None
        refusal = {"error": objection, "code": Code.FORBIDDEN}
        app = JSONResponse(refusal, 403) if objection else self._app
        await app(scope, receive, send_with_headers)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        if scope["path"].startswith((f"{API}/", f"{COMPREFACE}/")) and PROOF_HEADER not in headers:
            return None  # only a token will admit it, and no browser adds one on a site's behalf
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        parts = HOST_HEADER.fullmatch(host)
        own_address = scope["server"][0]
        if not parts or (parts["address"] or parts["name"]) not in {*self._hosts, own_address}:
            return "the console is not known by this name; add it to allowed_hosts under [web]"
        if origin is None and scope["method"] in ("GET", "HEAD"):
            return None  # browsers leave it out of a page's own reads
        if origin not in (f"http://{host}", f"https://{host}"):
            return "the request does not come from the console's own page"
        return None
