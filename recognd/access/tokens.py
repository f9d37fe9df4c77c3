"""The tokens with which programs use the HTTP API. Only their hashes are stored.

A token is 256 random bits, so a plain hash is enough: there is nothing to guess.
"""

import fcntl
import hashlib
import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum, auto
from pathlib import Path

import msgspec

from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.names import clean_name, name_key
from recognd.system.files import Markers, private_file, replacing

PREFIX = "rcd_"
"""So that a token is recognised where it has leaked, and never looks like an option."""


class Scope(StrEnum):
    IDENTIFY = auto()
    EVENTS = auto()
    HISTORY = auto()
    GALLERY = auto()


class Token(msgspec.Struct, frozen=True):
    name: str
    scopes: list[Scope]
    created: float
    sha256: str


class Tokens:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "tokens.json"
        self._revoked = Markers(self._path, "revoked")
        """The hashes of those that are revoked, and may still be in the file."""

    def all(self) -> list[Token]:
        """Read afresh each time, so that a revocation by another process holds at once."""
        revoked = self._revoked.read()
        try:
            tokens = msgspec.json.decode(self._path.read_bytes(), type=list[Token])
        except FileNotFoundError:
            return []
        except (msgspec.DecodeError, UnicodeDecodeError):
            problem = f"{self._path.name} in state_dir is damaged; delete it, and make new tokens"
            raise RecogndError(problem, Code.INTERNAL) from None
        return [token for token in tokens if token.sha256 not in revoked]

    def find(self, secret: str) -> Token | None:
        sha256 = _hash(secret)
        return next((token for token in self.all() if token.sha256 == sha256), None)

    def issue(self, name: str, scopes: Collection[Scope]) -> str:
        """Return the secret, which cannot be had again."""
        secret = PREFIX + secrets.token_urlsafe(32)
        with self._changing() as tokens:
            if taken := _named(tokens, name):
                raise RecogndError(f"a token is already called {taken.name!r}", Code.NAME_TAKEN)
            granted = [scope for scope in Scope if scope in scopes]
            tokens.append(Token(clean_name(name), granted, round(time.time()), _hash(secret)))
        return secret

    def revoke(self, name: str) -> Token:
        if not (token := _named(self.all(), name)):
            raise RecogndError(f"no token is called {name!r}", Code.NOT_FOUND)
        self._revoked.add(token.sha256)
        with suppress(OSError), self._changing():  # on a full disk the marker alone must do
            pass
        return token

    @contextmanager
    def _changing(self) -> Iterator[list[Token]]:
        with private_file(self._path.with_suffix(".lock")).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            revoked = self._revoked.read()
            yield (tokens := self.all())
            with replacing(self._path) as draft:
                draft.write_bytes(msgspec.json.encode(tokens))
            for sha256 in revoked:
                self._revoked.discard(sha256)


def _named(tokens: list[Token], name: str) -> Token | None:
    key = name_key(name)
    return next((token for token in tokens if name_key(token.name) == key), None)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
