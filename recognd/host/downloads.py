"""The model files that plugins ask for. Only `recognd models` uses this: the daemon never does."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path

import pooch

from recognd.host.loader import Plugins
from recognd.plugin import Download
from recognd.protocol.errors import RecogndError
from recognd.system.files import private_dir, replacing

SECONDS_OF_SILENCE = 30
CHUNK = 1 << 16


class State(StrEnum):
    PRESENT = "present"
    MISSING = "missing"
    DAMAGED = "damaged"


def wanted(plugins: Plugins) -> list[tuple[str, Download]]:
    """Return each file, with the name of the plugin that needs it."""
    return [(factory.name, file) for factory in plugins.factories for file in factory.downloads]


def state_of(download: Download, models_dir: Path) -> State:
    path = models_dir / download.file
    if not path.is_file():
        return State.MISSING
    return State.PRESENT if download.is_at(path) else State.DAMAGED


def fetch(download: Download, models_dir: Path, progress: Callable[[int, int], None]) -> None:
    """Put the file in place whole and verified, or change nothing."""
    downloader = pooch.HTTPDownloader(_Meter(progress), CHUNK, timeout=SECONDS_OF_SILENCE)
    with replacing(private_dir(models_dir) / download.file) as draft:
        try:
            downloader(download.url, str(draft), None)
        except OSError as error:
            raise RecogndError(f"{download.url}: {_root_cause(error)}") from None
        if not download.is_at(draft):
            raise RecogndError(f"{download.url}: the content does not match its pinned SHA-256")
        draft.chmod(0o644)


def _root_cause(error: BaseException) -> str:
    """requests wraps a refused connection in three layers of its own."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error).partition(" for url")[0]


class _Meter:
    """What pooch expects of a progress bar. It reports kilobytes."""

    def __init__(self, progress: Callable[[int, int], None]) -> None:
        self._progress, self._done, self.total = progress, 0, 0

    def update(self, size: int) -> None:
        self._done += size
        self._progress(self._done // 1000, self.total // 1000)

    def reset(self) -> None:
        self._done = 0

    def close(self) -> None:
        pass
