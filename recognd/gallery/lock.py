"""One process at a time changes the gallery: the daemon if it is running, else one command."""

from typing import IO

from recognd.settings import Settings
from recognd.system.files import try_lock

LOCK_NAME = "gallery.lock"


def try_gallery_lock(settings: Settings) -> IO[bytes] | None:
    return try_lock(settings.state_dir / LOCK_NAME)
