"""Who came, and when."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click
import msgspec

from recognd.cli.access import gallery_control, settings_of
from recognd.cli.options import report_options
from recognd.cli.output import print_json
from recognd.protocol.fleet import FleetHistory, FleetVisit
from recognd.protocol.history import History, PastVisit
from recognd.protocol.people import Describe
from recognd.protocol.requests import MAX_PAGE
from recognd.reports.spreadsheet import FLEET_VISITS, VISITS


@click.command()
@report_options
@click.option("--person", metavar="NAME", help="Only this person's visits.")
@click.option("--visitor", metavar="ID", help="Only this returning stranger's.")
@click.option("--camera", metavar="CAMERA", help="Only those at this camera.")
@click.option("--fleet", is_flag=True, help="Every device's visits, from the fleet's database.")
@click.option("--device", metavar="DEVICE", help="Only this device's, from there.")
@click.pass_obj
def history(
    config: Path | None,
    since: float | None,
    until: float | None,
    person: str | None,
    visitor: str | None,
    camera: str | None,
    fleet: bool,
    device: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """List past visits, oldest first."""
    person_id = None
    if person is not None:
        with gallery_control(config) as control:
            person_id = control.ask(Describe(person, removed=True)).person
    filters = since, until, person_id, visitor, camera
    if fleet or device is not None:
        query = FleetHistory(*filters, limit=MAX_PAGE, device=device)
        table, pages = FLEET_VISITS, _fleet_pages(config, query)
    else:
        table, pages = VISITS, _own_pages(config, History(*filters, limit=MAX_PAGE))
    for number, visits in enumerate(pages):
        if as_json:
            for visit in visits:
                print_json(msgspec.to_builtins(visit))
        elif as_csv:
            click.echo(table.heading() * (number == 0) + table.lines(visits), nl=False)
        elif visits:
            click.echo("\n".join(_table(visits, with_heading=number == 0)))
        else:
            click.echo("No visit was found", err=True)


def _own_pages(config: Path | None, query: History) -> Iterator[Sequence[PastVisit]]:
    with gallery_control(config) as control:
        yield from control.history_pages(query)


def _fleet_pages(config: Path | None, query: FleetHistory) -> Iterator[Sequence[PastVisit]]:
    from recognd.fleet.server import Server

    with Server(settings_of(config).fleet) as server:
        yield from server.history_pages(query)


def _table(visits: Iterable[PastVisit], with_heading: bool) -> Iterator[str]:
    """The name comes last, so that its width and its direction upset no column."""
    rows = [
        (
            time.strftime("%a %Y-%m-%d %H:%M:%S", time.localtime(visit.start)),
            f"{visit.duration:.1f} s",
            f"{visit.device}/{visit.camera}" if isinstance(visit, FleetVisit) else visit.camera,
            visit.visit,
            visit.name or f"({' '.join(filter(None, (_outcome(visit), visit.visitor)))})",
        )
        for visit in visits
    ]
    heading = ("Start", "Duration", "Camera", "Visit", "Who")
    width = max(len(row[2]) for row in (heading, *rows))
    for start, duration, camera, visit, who in [heading] * with_heading + rows:
        yield f"{start:23}  {duration:>9}  {camera:{width}}  {visit:12}  {who}"


def _outcome(visit: PastVisit) -> str:
    return visit.liveness if visit.liveness == "spoof" else visit.verdict


COMMANDS = [history]
