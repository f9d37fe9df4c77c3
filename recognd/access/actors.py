"""Establishing to whom a change is put down. A caller's own word is never taken for it."""

import pwd
from pathlib import Path

from recognd.access.login import Login
from recognd.access.tokens import PREFIX, Tokens
from recognd.protocol.audit import Actor
from recognd.protocol.errors import Code, RecogndError


def unix_user(uid: int) -> Actor:
    try:
        return Actor(pwd.getpwuid(uid).pw_name, "user")
    except KeyError:  # as in a container
        return Actor(f"uid {uid}", "user")


def holder_of(credential: str, state_dir: Path) -> Actor:
    """A credential is a token, or a session's cookie and proof with a space between them."""
    if credential.startswith(PREFIX):
        if token := Tokens(state_dir).find(credential):
            return Actor(token.name, "token")
    elif name := Login(state_dir).name_of(*credential.partition(" ")[::2]):
        return Actor(name, "login")
    raise RecogndError("that token or login is wrong, or has ended", Code.UNAUTHORIZED)
