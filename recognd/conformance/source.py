"""Checking a source."""

import time
from contextlib import closing

from recognd.conformance.report import Report, require
from recognd.host.guard import Guard, GuardedSource
from recognd.plugin.types import Context, Source
from recognd.protocol.errors import PluginFault

FRAMES = 10


def check_source(factory: type[Source], context: Context, address: str, report: Report) -> None:
    def read() -> dict[str, float]:
        with closing(GuardedSource(factory, context, address, redact=str)) as source:
            times, pixels = [], None
            for count in range(FRAMES):
                require(source.grab(), f"it ended after {count} frames")
                times.append(time.perf_counter())
                if count % 2 and (frame := source.retrieve()) is not None:
                    pixels = frame
        if pixels is None:
            raise PluginFault("retrieve gave no frame")
        rate = (FRAMES - 1) / (times[-1] - times[0])
        return {"width": pixels.shape[1], "height": pixels.shape[0], "frame_rate": rate}

    guard = Guard(f"source {factory.name}")
    for check in ("frames", "opening again"):
        with report.checking(check):
            report.figures = guard.load(read)
    report.summary = "{width}x{height} at {frame_rate:.0f} frames a second".format(**report.figures)
