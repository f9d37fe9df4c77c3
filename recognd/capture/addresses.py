"""A camera's address: its parts, its login, and what of it may be shown."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from recognd.protocol.errors import Unavailable
from recognd.settings import Camera
from recognd.settings.file import password_of

# The password runs to the last @, since people paste theirs in unescaped; `:554/` is a port.
URL = re.compile(
    r"(?P<scheme>[\w+.-]+)://(?:(?P<user>[^:/?]*)(?::(?!\d+/)(?P<password>.*))?@)?(?P<rest>.*)",
    re.DOTALL,
)
USUAL_PORTS = {"http": 80, "https": 443, "rtmps": 443, "rtsp": 554, "rtsps": 322}


@dataclass(frozen=True, repr=False)
class Address:
    scheme: str
    rest: str
    """From the host on."""
    user: str
    password: str

    def __str__(self) -> str:
        # With an @ still to come, what looks like host and port may be a user and half a password.
        host = "..." if "@" in self.rest else re.split(r"[/?#]", self.rest)[0]
        return f"{self.scheme}://{host}"

    @property
    def is_encrypted(self) -> bool:
        return self.scheme in ("https", "rtmps", "rtsps", "tls")

    @property
    def is_rtsp(self) -> bool:
        return self.scheme in ("rtsp", "rtsps")

    @property
    def without_login(self) -> str:
        return f"{self.scheme}://{self.rest}"

    @property
    def with_login(self) -> str:
        login = f"{_escaped(self.user)}:{_escaped(self.password)}@"
        return f"{self.scheme}://{login if self.user or self.password else ''}{self.rest}"

    @property
    def endpoint(self) -> tuple[str, int]:
        try:
            parts = urlsplit(self.without_login)
            return parts.hostname or "", parts.port or USUAL_PORTS.get(self.scheme, 0)
        except ValueError:
            raise self.failure("its host or port is mistyped") from None

    def failure(self, cause: str) -> Unavailable:
        return Unavailable(f"cannot open {self}: {cause}")


class LoginRefused(Unavailable):
    def __init__(self, address: Address, cause: str = "") -> None:
        cause = cause or "it refuses the login; check the address, path and password"
        super().__init__(str(address.failure(cause)))


def readings(url: re.Match[str], camera: Camera) -> Iterator[Address]:
    """A password in a URL has two readings if it holds the likes of %41: escaped, or pasted."""
    written = url["password"] or ""
    passwords = [unquote(written, errors="surrogateescape"), written]
    if password := password_of(camera):
        passwords = [password]
    user = camera.username or unquote(url["user"] or "")
    for password in dict.fromkeys(passwords):
        yield Address(url["scheme"].lower(), url["rest"], user, password)


def shown(source: int | str) -> str:
    """Return a source as it may be logged: without its login, path or query, where secrets hide."""
    text = str(source)
    url = URL.search(text)
    start = text[: url.start()] if url else text
    # An address that lacks its scheme, or a pipeline: a secret would follow a `:`, `=` or `?`.
    if re.search(r":.*@|[=?]", start) and not os.path.lexists(text):
        return re.split(r"(?<=[:=?])", start)[0] + "..."
    return start + str(Address(url["scheme"], url["rest"], "", "")) if url else text


def without_secrets(text: str, camera: Camera) -> str:
    """Make a plugin's error message fit to log."""
    address = str(camera.source).partition(":")[2]
    secrets = [password_of(camera)]
    if url := URL.search(str(camera.source)):
        address = url[0]
        secrets += [reading.password for reading in readings(url, camera)]
    elif login := re.search(r":(.*)@", address):
        secrets.append(login[1])
    text = text.replace(address, shown(address))
    for secret in filter(None, secrets):
        text = text.replace(secret, "***").replace(_escaped(secret), "***")
    return text


def _escaped(text: str) -> str:
    return quote(text, safe="!$&'()*,;=", errors="surrogateescape")
