"""Who may use the console. Tokens are signed and dated, so the only thing stored is one key.

A link's token lasts an hour, since links linger in histories and terminals. It buys a session,
which has two halves. A browser sends cookies to every port of a host, so the cookie is no use
without the proof, which the page keeps in storage that belongs to the console's port alone.
"""

import hmac
import secrets
import time
from pathlib import Path

from recognd.system.files import private_dir, replacing

LINK_SECONDS = 3600
SESSION_SECONDS = 30 * 24 * 3600
KEY_BYTES = 32


class Login:
    def __init__(self, state_dir: Path) -> None:
        self._path = private_dir(state_dir) / "web.key"
        self._key()  # so that a folder which cannot be used is reported at the start

    def revoke_all(self) -> None:
        with replacing(self._path) as draft:
            draft.write_bytes(secrets.token_bytes(KEY_BYTES))

    def link_token(self, seconds: float = LINK_SECONDS) -> str:
        return self._issue("link", seconds)

    def open_session(self, link_token: str) -> tuple[str, str] | None:
        """Return a cookie and its proof, or None if the token is wrong or too old."""
        if not self._is_valid("link", link_token):
            return None
        cookie = self._issue("session", SESSION_SECONDS)
        return cookie, self._sign("proof", cookie)

    def admits(self, cookie: str, proof: str) -> bool:
        return self._is_valid("session", cookie) and _same(proof, self._sign("proof", cookie))

    def _issue(self, purpose: str, seconds: float) -> str:
        claim = f"{int(time.time() + seconds):x}-{secrets.token_hex(4)}"
        return f"{claim}-{self._sign(purpose, claim)}"

    def _is_valid(self, purpose: str, token: str) -> bool:
        claim, _, signature = token.rpartition("-")
        is_ours = _same(signature, self._sign(purpose, claim))
        return is_ours and time.time() < int(claim.partition("-")[0], 16)

    def _sign(self, purpose: str, text: str) -> str:
        return hmac.digest(self._key(), f"{purpose} {text}".encode(), "sha256")[:16].hex()

    def _key(self) -> bytes:
        """Read afresh each time, so that another process can revoke what this one has issued."""
        if not self._path.exists() or self._path.stat().st_size != KEY_BYTES:
            self.revoke_all()
        return self._path.read_bytes()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
