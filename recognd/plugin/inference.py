"""`Network`: an ONNX file, running wherever the user's settings say."""

import hashlib
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from recognd.plugin.prepared import prepared
from recognd.plugin.types import Floats, Runtime, Session
from recognd.protocol.errors import Unavailable
from recognd.system.files import sha256_of
from recognd.system.native import release_free_memory


class Placement(NamedTuple):
    runtime: Runtime
    device: str


PLACEMENT = ContextVar[Placement | None]("placement", default=None)
"""Set by the host while it builds plugins."""
_sessions: WeakValueDictionary[tuple[Placement, str, bool], Session] = WeakValueDictionary()
"""So that a reload, which builds new plugins beside the old ones, holds no weights twice."""


class Network:
    """An ONNX network with one input. Make it in the constructor, where `[inference]` applies."""

    def __init__(self, model: bytes | Path, *, any_size: bool = False) -> None:
        """`any_size` frees a fully convolutional network from the image size that it declares."""
        from recognd.host.runtimes import default_placement

        placement = PLACEMENT.get() or default_placement()
        try:
            self.digest = _digest(model)
            """The SHA-256 of the file, followed by those that hold its external data."""
            key = placement, self.digest, any_size
            self._session = _sessions[key] = _sessions.get(key) or _new_session(model, *key)
        except Unavailable:
            raise
        except OSError as error:
            other_file = "" if error.filename == str(model) else f": {error.filename}"
            raise Unavailable(f"{error.strerror}{other_file}") from None
        except Exception as error:  # the runtimes' exceptions share no narrower base
            raise Unavailable(f"not a usable ONNX network: {error}") from error
        self.input_shape = self._session.input_shape

    def __call__(self, batch: Floats) -> list[Floats]:
        """Return every output for a float32 input."""
        return self._session(batch)


def runs_networks(placement: Placement | None) -> bool:
    return any(key[0] == placement for key in _sessions)


def _digest(model: bytes | Path) -> str:
    content, folder = (
        (model, None) if isinstance(model, bytes) else (model.read_bytes(), model.parent)
    )
    external = []
    if b"location" in content:  # every external tensor has this key; the rest need no parsing
        from recognd.plugin.graph import external_files

        external = external_files(content, folder)
    if isinstance(model, Path) and not external:
        return sha256_of(model)
    return hashlib.sha256(b"".join([content, *map(Path.read_bytes, external)])).hexdigest()


def _new_session(model: bytes | Path, placement: Placement, digest: str, any_size: bool) -> Session:
    runtime, device = placement
    with prepared(model, digest, any_size, runtime.edits(device)) as file:
        release_free_memory()
        session = runtime.load(file, device, any_size)
    release_free_memory()
    return session
