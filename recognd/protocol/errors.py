"""Failures that users can act on. Their messages are shown as one line, without a traceback."""


class RecogndError(Exception):
    """Something went wrong, and the message names the cause."""


class Unavailable(RecogndError):
    """A plugin or a camera cannot work just now: a file, a library or a device is missing."""


class PluginFault(RecogndError):
    """A plugin raised, hung, or returned something unusable."""


class NotRunning(RecogndError):
    """No daemon is listening."""


def describe(error: BaseException) -> str:
    """Put any exception on one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, RecogndError) else f"{type(error).__name__}: {text}"
