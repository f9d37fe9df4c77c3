"""The login over HTTP: signing in and out, and turning away whoever has not signed in."""

import msgspec
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from recognd.access.login import SESSION_SECONDS, Login
from recognd.bridges.web.guard import API, PROOF_HEADER
from recognd.protocol.errors import Code, RecogndError


class _SignIn(msgspec.Struct):
    token: str


class Sessions:
    def __init__(self, login: Login) -> None:
        self._login = login

    def sign_in(self, request: Request, body: bytes) -> Response:
        token = msgspec.json.decode(body, type=_SignIn).token
        session = self._login.open_session(token)
        if session is None:
            raise RecogndError("that link has expired, or is not this console's", Code.UNAUTHORIZED)
        cookie, proof = session
        response = JSONResponse({"proof": proof})
        response.set_cookie(
            _cookie_name(request),
            cookie,
            max_age=SESSION_SECONDS,
            path=API,
            httponly=True,
            samesite="strict",
            secure=request.headers["origin"].startswith("https:"),  # behind a proxy
        )
        return response

    def sign_out(self, request: Request) -> Response:
        if PROOF_HEADER in request.headers:
            self._login.end_session(request.cookies[_cookie_name(request)])
        response = JSONResponse({})
        response.delete_cookie(_cookie_name(request), path=API)
        return response

    def check(self, request: Request) -> str:
        """Return the credential by which the daemon can tell whose session it is."""
        cookie, proof = (
            request.cookies.get(_cookie_name(request), ""),
            request.headers[PROOF_HEADER],
        )
        if not self._login.name_of(cookie, proof):
            raise RecogndError("sign in first", Code.UNAUTHORIZED)
        return f"{cookie} {proof}"


def _cookie_name(request: Request) -> str:
    """Named after the port, so that tunnels to several devices do not sign each other out."""
    return f"recognd-{request.url.port or 'session'}"
