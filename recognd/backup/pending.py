"""Replacing the state with an unpacked backup, so that a kill leaves the old or the new.

Renaming the unpacked folder is the moment of change. Whoever comes next finishes the rest.
"""

import os
import shutil
from pathlib import Path

from recognd.system.files import try_lock

UNPACKED, COMMITTED, LOCK = ".restore-draft", ".restore", "restore.lock"
OLD_STATE_STANDS = "old-state-stands"
REPLACED = (
    *("gallery.db", "gallery.db-*", "history.db", "history.db-*", "history.db.damaged"),
    *("history-pictures", "tokens.json", "tokens.json-revoked-*", "extractors"),
)


def state_in(state_dir: Path) -> list[Path]:
    return [path for pattern in REPLACED for path in state_dir.glob(pattern)]


def commit(state_dir: Path) -> None:
    (state_dir / UNPACKED / OLD_STATE_STANDS).touch()
    os.sync()
    (state_dir / UNPACKED).rename(state_dir / COMMITTED)


def is_unsettled(state_dir: Path) -> bool:
    return any(os.path.exists(state_dir / each) for each in (UNPACKED, COMMITTED))  # noqa: PTH110


def settle(state_dir: Path) -> None:
    """Finish a restore, or clear away one that was never committed. It needs the gallery's lock."""
    committed = state_dir / COMMITTED
    if (committed / OLD_STATE_STANDS).exists():
        for path in state_in(state_dir):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        (committed / OLD_STATE_STANDS).unlink()
    if committed.exists():
        for path in committed.iterdir():
            path.rename(state_dir / path.name)
        committed.rmdir()
    clear_abandoned(state_dir)


def clear_abandoned(state_dir: Path) -> None:
    """It holds faces, which `forget` would not reach."""
    if (state_dir / UNPACKED).exists() and (lock := try_lock(state_dir / LOCK)):
        with lock:
            shutil.rmtree(state_dir / UNPACKED)
