"""Running the daemon, and looking in on it."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from recognd.cli.access import daemon_control
from recognd.cli.output import count, describe_event, json_option, print_json
from recognd.protocol.events import Presence
from recognd.protocol.people import erasure_advice, merge_advice
from recognd.protocol.status import Reload, Report, Status, who_decides


@click.command()
@click.pass_obj
def run(config: Path | None) -> None:
    """Run the daemon in the foreground."""
    from recognd.daemon import main

    if main.run(config):
        os.execv(sys.executable, sys.orig_argv)
    os._exit(0)  # a thread blocked inside FFmpeg or a plugin would abort a normal exit


@click.command()
@click.pass_obj
def reload(config: Path | None) -> None:
    """Make the daemon read its settings and models again.

    If anything is wrong with them, it says so and keeps the old ones.
    """
    models = daemon_control(config).ask(Reload())
    extractors = ", ".join(models.extractors) or "none"
    click.echo(f"Reloaded: detector {models.detector}; extractors {extractors}")
    for name, reason in models.unused.items():
        click.echo(f"  {name} is not in use: {reason}")


@click.command()
@json_option
@click.pass_obj
def status(config: Path | None, as_json: bool) -> None:
    """Show cameras, who is present, plugins and skipped faces."""
    from recognd.client.control import PROMPT

    control = daemon_control(config)
    if as_json:
        print_json(control.status())
    else:
        click.echo("\n".join(_status_lines(control.ask(Status(), PROMPT))))


@click.command()
@json_option
@click.pass_obj
def watch(config: Path | None, as_json: bool) -> None:
    """Print events as they come."""
    from recognd.client import Gap, Heartbeat, Silence, Subscriber
    from recognd.client.discovery import find_runtime_dir

    with suppress(KeyboardInterrupt), Subscriber(find_runtime_dir(config)) as subscriber:
        caught_up = False
        for event in subscriber:
            if isinstance(event, Silence):
                caught_up = False
                click.echo("recognd is silent; waiting for it", err=True)
            elif isinstance(event, Gap):
                click.echo(f"missed {count(event.missed, 'event')} on {event.topic}", err=True)
            elif as_json:
                print_json(event.raw)
            elif isinstance(event, Heartbeat) and not caught_up:
                caught_up = True
                _say(event.time, f"watching {event.device}; present: {_who(event.present)}")
            elif text := describe_event(event):
                _say(event.time, text)


def _say(when: float, text: str) -> None:
    click.echo(f"{time.strftime('%H:%M:%S', time.localtime(when))}  {text}")


def _who(present: list[Presence]) -> str:
    visits = (f"{visit.name or visit.verdict} at {visit.camera}" for visit in present)
    return ", ".join(visits) or "nobody"


def _status_lines(report: Report) -> Iterator[str]:
    from importlib.metadata import entry_points

    people = count(report.people, "person", "people")
    yield f"recognd on {report.device}, up {report.uptime:.0f} s, {people} enrolled"
    if report.rebuilding:
        yield "Rebuilding templates: {} of {} photos".format(*report.rebuilding)
    yield f"Present: {_who(report.present)}"
    for name, camera in report.cameras.items():
        problem = f": {camera.problem}" if camera.problem else ""
        yield f"Camera {name} ({camera.source}) is {camera.state}{problem}"
        skipped = ", ".join(f"{n} {reason}" for reason, n in camera.skipped.items()) or "none"
        frames = f"{camera.frames} frames, {camera.dropped} dropped"
        yield f"  {frames}; {count(camera.usable, 'usable face')}; skipped: {skipped}"
        if camera.delay:
            yield f"  delay: its pictures are at least {camera.delay:g} s old when they arrive"
        if camera.unserved:
            yield f"  {count(camera.unserved, 'smaller face')} in view, too many to be served"
        if camera.fixtures:
            yield f"  {count(camera.fixtures, 'face')} left out for never moving"
        if camera.dozing and camera.dozing.on:
            yield f"  dozed through {camera.dozing.dozed / camera.frames:.0%} of the frames"
        for reason, visits in camera.unsure.items():
            yield f"  unsure of {count(visits, 'visit')}: {reason}"
    if not report.cameras:
        yield "No camera is set up: add a [cameras.NAME] table to the settings"
    if report.erasure_problem:
        yield ". ".join(erasure_advice(report.erasure_problem))
    history = report.history
    kept = count(history.days, "day") + ", with pictures" * history.pictures
    yield f"History: {kept if history.days else 'none is kept'}"
    if history.problem:
        waiting = f"; {count(history.unwritten, 'visit')} waiting" * bool(history.unwritten)
        yield f"  problem: {history.problem}{waiting}"
    if fleet := report.fleet:
        yield f"Fleet: {fleet}"
        yield from (". ".join(clash.advice) for clash in fleet.clashes)
    for one, other in report.lookalikes:
        yield ". ".join(merge_advice(one.name, other.name))
    yield f"Detector: {report.detector}"
    yield f"Extractors: {', '.join(report.extractors) or 'none, so nobody is named'}"
    if report.deciding:
        yield f"  {who_decides(report.deciding, report.extractors)}"
    checks = ", ".join(report.liveness) or "no check"
    yield f"Liveness: {checks}; {count(report.spoofs, 'spoof')} so far"
    for name, health in report.plugins.items():
        if health.faults:
            yield f"  {name} has failed {count(health.faults, 'time')}: {health.fault}"
    for name, reason in report.unused.items():
        yield f"  {name} is not in use: {reason}"
    for name in sorted(entry_points(group="recognd").names - set(report.installed)):
        yield f"  {name} was installed while the daemon ran; restart the daemon to use it"


COMMANDS = [run, reload, status, watch]
