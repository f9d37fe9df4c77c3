"""Answers "why was I not recognised?", by following a face from the settings to its verdict."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recognd.client import Control
from recognd.client.control import PROMPT
from recognd.daemon.folders import check_folders
from recognd.daemon.preflight import check_ports, enrolled, usable_stages
from recognd.doctor import access, cameras, recognition
from recognd.doctor.findings import Finding, Level, ok, problem
from recognd.gallery.templates import read_lookalikes
from recognd.protocol.errors import NotRunning, RecogndError
from recognd.protocol.status import Report, Status
from recognd.settings import Settings, locations
from recognd.settings.file import load_settings

__all__ = ["Finding", "Level", "examine"]

SECONDS_FOR_LOOKALIKES = 10.0
MEND = "Mend this, then run `recognd doctor` again."


def examine(config: Path | None) -> list[Finding]:
    """Changes nothing. A running daemon is asked; otherwise its models and cameras are tried."""
    config = config or locations.find_config()
    findings: list[Finding] = []
    with _noting_failure("settings", findings):
        settings = load_settings(config)
        findings.append(ok("settings", str(config or "no file, so the defaults")))
        with _noting_failure("daemon", findings, "Use sudo, or restart a daemon that hangs."):
            findings += _examine(config, settings, _status(settings))
    return findings


def _examine(config: Path | None, settings: Settings, status: Report | None) -> list[Finding]:
    findings = [ok("daemon", f"up {status.uptime:.0f} s") if status else _not_running(config)]
    with _noting_failure("settings", findings):
        check_folders(settings)
        check_ports(settings, running=bool(status))
    with _noting_failure("permissions", findings):
        findings += access.examine(settings, config)
    with _noting_failure("gallery", findings):
        findings += recognition.gallery(enrolled(settings))
    if status:
        return [
            *findings,
            *recognition.models(status.detector, status.extractors, status.unused),
            *recognition.liveness(status.liveness, settings.cameras, status.spoofs),
            *recognition.faults(status.plugins),
            *cameras.examine_running(settings, status.cameras),
            *recognition.lookalikes(status.lookalikes),
            *recognition.erasure(status.erasure_problem),
            *recognition.history(status.history),
            *recognition.fleet(status.fleet),
            *recognition.verdicts(status),
        ]
    finder = None
    with _noting_failure("models", findings):
        stages = usable_stages(settings)
        finder = stages.finder
        findings += recognition.models(stages.detector.name, list(stages.members), stages.unused)
        findings += recognition.liveness(
            [each.name for each in stages.liveness], settings.cameras, 0
        )
        if not any(each.topic == "gallery" and each.level is Level.PROBLEM for each in findings):
            findings += recognition.lookalikes(read_lookalikes(stages, SECONDS_FOR_LOOKALIKES))
    return [*findings, *cameras.examine_stopped(settings, finder)]


def _status(settings: Settings) -> Report | None:
    try:
        return Control(settings.runtime_dir).ask(Status(), PROMPT)
    except NotRunning:
        return None


@contextmanager
def _noting_failure(topic: str, findings: list[Finding], advice: str = MEND) -> Iterator[None]:
    try:
        yield
    except (RecogndError, OSError) as error:
        findings.append(problem(topic, str(error), advice))


def _not_running(config: Path | None) -> Finding:
    advice = "Start it with `recognd run`."
    if locations.is_system_config(config):
        advice = "Run `sudo systemctl start recognd`; `journalctl -u recognd` says why it stopped."
    return problem("daemon", "not running", advice)
