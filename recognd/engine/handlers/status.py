"""Reporting on the running daemon, and giving it new settings."""

import logging
import os
import time

from msgspec.structs import asdict

from recognd.engine.cameras import source_opener
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.host.guard import Guard
from recognd.host.loader import load_plugins
from recognd.protocol.errors import RecogndError, encodable
from recognd.protocol.fleet import REPORT_SECONDS, FleetStatus
from recognd.protocol.people import Who
from recognd.protocol.status import Models, PluginHealth, Reload, Report, Status
from recognd.recognition.stages import Stages
from recognd.settings.file import load_settings
from recognd.system.native import release_free_memory

log = logging.getLogger(__name__)

FIXED_AT_START = ("state_dir", "runtime_dir", "device", "network", "metrics")


@answers(Needs.LIVE)
def status(engine: Engine, request: Status) -> Report:
    live = engine.live
    stages, matcher = live.recogniser.stages, live.recogniser.matcher
    guards = {stages.detector.name: stages.detector.guard}
    guards |= {name: member.extractor.guard for name, member in stages.members.items()}
    guards |= {check.name: check.guard for check in stages.liveness}
    return Report(
        **asdict(_models(stages)),
        device=live.envelope.device,
        boot=live.envelope.boot,
        pid=os.getpid(),
        uptime=round(time.monotonic() - live.started, 1),
        people=len(matcher),
        rebuilding=engine.rebuilding,
        false_accept_rate=stages.settings.recognition.false_accept_rate,
        threshold=round(matcher.threshold, 2),
        plugins={name: _health(guard) for name, guard in guards.items()},
        cameras={name: station.status() for name, station in live.stations.items()},
        present=live.who_is_present(),
        verdicts=dict(live.verdicts),
        spoofs=live.spoofs,
        erasure_problem=engine.erasure_problem and encodable(engine.erasure_problem),
        history=live.history.status(),
        fleet=_fleet(engine),
        lookalikes=[
            (Who(one.name, one.id), Who(other.name, other.id)) for one, other in engine.lookalikes
        ],
    )


@answers(Needs.MODELS)
def reload(engine: Engine, request: Reload) -> Models:
    """Nothing changes unless all of the new settings work."""
    try:
        settings = load_settings(engine.live.config)
        for key in FIXED_AT_START:
            if getattr(engine.settings, key) != getattr(settings, key):
                raise RecogndError(f"a change to {key} needs a restart")
        plugins = load_plugins(since=engine.recogniser.stages.plugins)
        for camera in settings.cameras:
            source_opener(settings, plugins, camera)
        stages = engine.load(Stages(settings, plugins)).stages
    except RecogndError as error:
        log.error("keeping the old settings: %s", error)
        raise
    engine.live.post(release_free_memory)
    return _models(stages)


def _fleet(engine: Engine) -> FleetStatus | None:
    if (report := engine.fleet_report) and time.monotonic() - report[0] < 3 * REPORT_SECONDS:
        return report[1]
    if engine.settings.fleet.url:
        return FleetStatus("`recognd fleet` is not running, or is still waiting for an answer")
    return None


def _models(stages: Stages) -> Models:
    checks = [check.name for check in stages.liveness]
    extractors = list(stages.members), stages.deciding
    return Models(stages.detector.name, *extractors, checks, stages.unused, stages.plugins.entries)


def _health(guard: Guard) -> PluginHealth:
    return PluginHealth(guard.calls, round(guard.seconds, 4), guard.faults, guard.fault, guard.hung)
