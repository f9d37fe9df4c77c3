"""How commands talk: results on stdout; progress, warnings and logs on stderr."""

import atexit
import json
import logging
import os
import sys
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import click

from recognd.protocol.events import CameraChange, Departure, GalleryChange, Identity, VisitFacts
from recognd.protocol.people import PersonEntry

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

SECONDS_BETWEEN_LINES = 5.0

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")

_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}


def print_json(record: Mapping[str, Any]) -> None:
    click.echo(json.dumps(record))


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def describe_event(event: object) -> str | None:
    """Put an event in words, or return None if people have no use for it."""
    match event:
        case Identity(camera, repeat=True):
            return (
                f"{camera}: {_who(event)} is {'' if event.liveness == 'live' else 'no longer '}live"
            )
        case Identity(camera, verdict=verdict, score=score):
            live = ", live" * (event.liveness == "live")
            return f"{camera}: {_who(event)} is here ({verdict}, score {score:.1f}{live})"
        case Departure(camera, duration=duration):
            return f"{camera}: {_who(event)} left after {duration:.1f} s"
        case CameraChange(camera=camera, state=state):
            return f"{camera}: camera {state}"
        case GalleryChange(person=person, into=str(into)):
            return f"gallery: person {person} merged into {into}"
        case GalleryChange(person=person, action=action):
            return f"gallery: person {person} {action}"
    return None


def describe_person(person: PersonEntry) -> str:
    facts = [count(person.photos, "photo")]
    if person.external_id:
        facts.append(f"external id {person.external_id}")
    if person.groups:
        facts.append(f"in {', '.join(person.groups)}")
    if person.valid_until:
        facts.append(f"valid until {person.valid_until}" + ", so not matched" * person.expired)
    if person.consent:
        facts.append(f"consent: {person.consent}")
    return f"{person.name}  ({'; '.join(facts)})"


def _who(visit: VisitFacts) -> str:
    if visit.liveness == "spoof":
        return "a picture of a face"
    return visit.name or ("a stranger" if visit.verdict == "stranger" else "someone")


class Progress:
    """Shows how far a long job has got. Call it with how many of how many steps are done."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._due = time.monotonic() + 1  # a short job shows nothing
        self._bar: Bar | None = None

    def __call__(self, done: int, total: int) -> None:
        if done >= total:
            self.clear()
        elif self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        elif time.monotonic() >= self._due and sys.stderr.isatty():
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import Progress as Bar

            self._bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(escape(self._label), total=total, completed=done)
            self._bar.start()
            atexit.register(self.clear)  # gives the cursor back after an error
        elif time.monotonic() >= self._due + SECONDS_BETWEEN_LINES:
            self._due = time.monotonic()
            click.echo(f"{self._label}: {done} of {total}", err=True)

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None


class _JournalFormatter(logging.Formatter):
    """journald adds the time itself, and reads a line's priority from its `<n>` prefix."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"<{_PRIORITIES.get(record.levelno, 3)}>"
        return "\n".join(prefix + line for line in super().format(record).splitlines())


def is_journal(descriptor: int) -> bool:
    """Tell whether systemd has connected stdout (1) or stderr (2) to its journal."""
    stream = os.fstat(descriptor)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def fail(message: str) -> NoReturn:
    sys.exit(f"{'<3>' if is_journal(2) else ''}recognd: {message}")


def set_up_logging() -> None:
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S")
    handler = logging.StreamHandler()
    handler.setFormatter(_JournalFormatter() if is_journal(2) else plain)
    logging.basicConfig(handlers=[handler])
    logging.getLogger("recognd").setLevel(logging.INFO)
