"""The reply to a `status` request."""

import os
import time
from typing import Any

from recognd.daemon.core import Core
from recognd.host.guard import Guard


def status_of(core: Core) -> dict[str, Any]:
    stages, matcher = core.recogniser.stages, core.recogniser.matcher
    guards = {name: member.extractor.guard for name, member in stages.members.items()}
    guards = {stages.detector.name: stages.detector.guard} | guards
    return {
        "device": core.publisher.envelope.device,
        "boot": core.publisher.envelope.boot,
        "pid": os.getpid(),
        "uptime": round(time.monotonic() - core.started, 1),
        "people": len(matcher),
        "false_accept_rate": stages.settings.recognition.false_accept_rate,
        "threshold": round(matcher.threshold, 2),
        "detector": stages.detector.name,
        "extractors": list(stages.members),
        "plugins": {name: _health(guard) for name, guard in guards.items()},
        "unused": stages.unused,
        "cameras": {name: station.status() for name, station in core.stations.items()},
        "present": core.who_is_present(),
        "verdicts": dict(core.verdicts),
    }


def _health(guard: Guard) -> dict[str, Any]:
    return {
        "calls": guard.calls,
        "seconds": round(guard.seconds, 4),
        "faults": guard.faults,
        "fault": guard.fault,
        "hung": guard.hung,
    }
