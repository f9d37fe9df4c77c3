"""Keeping native libraries small and quiet."""

import gc
import os
import resource


def prepare_native_libraries() -> None:
    """Call this before numpy and OpenCV are imported. The user's own choices stand."""
    defaults = {
        # Pools are sized by the host's cores, whatever a container is allowed to use.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "OPENCV_FOR_THREADS_NUM": "1",
        # Their messages flood the journal, and can include a camera's password.
        "OPENCV_FFMPEG_LOGLEVEL": "-8",
        "OPENCV_LOG_LEVEL": "SILENT",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def share_one_heap() -> None:
    """Call this before threads start. glibc would give each its own heap, with its own slack."""
    arena_max = -8
    _call_glibc("mallopt", arena_max, 1)


def allow_all_descriptors() -> None:
    """libzmq aborts when it runs out, and the usual soft limit is only there for `select`."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def release_free_memory() -> None:
    """Hand back what glibc would keep after models are loaded or dropped."""
    gc.collect()
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    import ctypes

    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
