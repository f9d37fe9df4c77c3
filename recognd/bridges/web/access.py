"""Who may use a route: a signed-in browser any of them, and a token those of its scopes."""

from collections.abc import Collection

from starlette.requests import Request

from recognd.access.tokens import Scope, Token, Tokens
from recognd.bridges.web.daemon import CREDENTIAL
from recognd.bridges.web.guard import PROOF_HEADER
from recognd.bridges.web.session import Sessions
from recognd.protocol.errors import Code, RecogndError


class Access:
    def __init__(self, sessions: Sessions, tokens: Tokens) -> None:
        self._sessions, self._tokens = sessions, tokens

    def check(self, request: Request, scopes: Collection[Scope]) -> None:
        if PROOF_HEADER in request.headers:
            CREDENTIAL.set(self._sessions.check(request))
            return
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise RecogndError("send a token as `Authorization: Bearer TOKEN`", Code.UNAUTHORIZED)
        self.check_token(secret, scopes)

    def check_token(self, secret: str, scopes: Collection[Scope]) -> Token:
        if not (token := self._tokens.find(secret.strip())):
            problem = "that token is wrong or revoked; `recognd tokens new NAME` makes one"
            raise RecogndError(problem, Code.UNAUTHORIZED)
        for scope in scopes:
            if scope not in token.scopes:
                raise RecogndError(f"that token lacks the scope {scope}", Code.FORBIDDEN)
        CREDENTIAL.set(secret.strip())
        return token
