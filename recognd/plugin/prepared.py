"""The cache of networks that have been prepared for a runtime."""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from recognd.settings.locations import cache_dir
from recognd.system.files import private_dir, replacing, sha256_of

PREPARER = "recognd.plugin.graph"
KEPT_UNUSED = 30 * 86400


@contextmanager
def prepared(model: bytes | Path, digest: str, any_size: bool, edits: str | None) -> Iterator[Path]:
    """Yield a prepared file. Where the cache cannot be written, it is made afresh each time."""
    sizes, folder = "any" if any_size else "declared", cache_dir() / "networks"
    code = [_source_digest(module) for module in (PREPARER, edits) if module]
    recipe = hashlib.sha256(" ".join([digest, sizes, *code]).encode()).hexdigest()[:32]
    if cached := _whole_file(folder, recipe):
        yield cached
        return
    with TemporaryDirectory() as work:
        if isinstance(model, bytes):
            (source := Path(work, "given.onnx")).write_bytes(model)
        else:
            source = model
        result = Path(work, "prepared.onnx")
        command = [
            sys.executable,
            "-P",
            "-m",
            PREPARER,
            str(source),
            str(result),
            sizes,
            edits or "",
        ]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode:
            raise ValueError(run.stderr.strip() or f"preparing it ended with {run.returncode}")
        yield result
        with suppress(OSError):
            _keep(result, private_dir(folder) / f"{recipe}-{sha256_of(result)}.onnx")


def _source_digest(module: str) -> str:
    return sha256_of(Path(str(cast(ModuleSpec, find_spec(module)).origin)))


def _whole_file(folder: Path, recipe: str) -> Path | None:
    with suppress(OSError):
        for file in folder.glob(f"{recipe}-*.onnx"):
            with suppress(OSError):
                os.utime(file)
            if file.stem.endswith(sha256_of(file)):
                return file
    return None


def _keep(result: Path, target: Path) -> None:
    for file in target.parent.iterdir():
        if file.stat().st_mtime < time.time() - KEPT_UNUSED:
            file.unlink(missing_ok=True)
    with replacing(target) as draft:
        draft.write_bytes(result.read_bytes())
