"""Who may use the console. Tokens are signed, dated and named, so little is stored but one key.

A link's token lasts an hour, since links linger in histories and terminals. It buys a session,
which has two halves. A browser sends cookies to every port of a host, so the cookie is no use
without the proof, which the page keeps in storage that belongs to the console's port alone.
"""

import hmac
import secrets
import time
from pathlib import Path

from recognd.protocol.names import clean_name
from recognd.system.files import Markers, private_dir, replacing

LINK_SECONDS = 3600
SESSION_SECONDS = 30 * 24 * 3600
KEY_BYTES = 32


class Login:
    def __init__(self, state_dir: Path) -> None:
        self._path = private_dir(state_dir) / "web.key"
        self._ended = Markers(self._path, "ended")
        """The sessions that have been signed out of, until they would have expired."""
        self._key()  # so that one which cannot be read is reported at the start

    def revoke_all(self) -> None:
        """This needs no room on the disk. The next link brings a new key."""
        self._path.unlink(missing_ok=True)

    def link_token(self, name: str, seconds: float = LINK_SECONDS) -> str:
        """What is changed under its login is put down to `name`."""
        if self._key() is None:
            with replacing(self._path) as draft:
                draft.write_bytes(secrets.token_bytes(KEY_BYTES))
        return self._issue("link", clean_name(name), seconds)

    def open_session(self, link_token: str) -> tuple[str, str] | None:
        """Return a cookie and its proof, or None if the token is wrong or too old."""
        if not self._is_valid("link", link_token, LINK_SECONDS):
            return None
        cookie = self._issue("session", _name_in(link_token), SESSION_SECONDS)
        return cookie, self._sign("proof", cookie)

    def name_of(self, cookie: str, proof: str) -> str | None:
        """Return whose session it is, or None if it is not to be admitted."""
        is_valid = self._is_valid("session", cookie, SESSION_SECONDS)
        if is_valid and _same(proof, self._sign("proof", cookie)):
            return None if _serial(cookie) in self._ended else _name_in(cookie)
        return None

    def end_session(self, cookie: str) -> None:
        self._ended.add(_serial(cookie))
        for serial in self._ended.read():  # with a margin for a clock that is ahead
            if _expiry(serial) < time.time() - SESSION_SECONDS:
                self._ended.discard(serial)

    def _issue(self, purpose: str, name: str, seconds: float) -> str:
        claim = f"{int(time.time() + seconds):x}-{secrets.token_hex(4)}-{name.encode().hex()}"
        return f"{claim}-{self._sign(purpose, claim)}"

    def _is_valid(self, purpose: str, token: str, lifetime: float) -> bool:
        """One that was issued, or is shown, under a wrong clock must not last the longer for it."""
        claim, _, signature = token.rpartition("-")
        is_ours = _same(signature, self._sign(purpose, claim))
        return is_ours and 0 < _expiry(claim) - time.time() < 2 * lifetime

    def _sign(self, purpose: str, text: str) -> str:
        key = self._key() or secrets.token_bytes(KEY_BYTES)  # with none, nothing is valid
        return hmac.digest(key, f"{purpose} {text}".encode(), "sha256")[:16].hex()

    def _key(self) -> bytes | None:
        """Read afresh each time, so that another process can revoke what this one has issued."""
        try:
            key = self._path.read_bytes()
        except FileNotFoundError:
            return None
        return key if len(key) == KEY_BYTES else None


def _expiry(token: str) -> int:
    return int(token.partition("-")[0], 16)


def _serial(token: str) -> str:
    return "-".join(token.split("-")[:2])


def _name_in(token: str) -> str:
    return bytes.fromhex("".join(token.split("-")[2:-1])).decode() or "console"


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
