"""Who was in on which day."""

from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from recognd.cli.access import gallery_control, settings_of
from recognd.cli.options import report_options
from recognd.cli.output import count
from recognd.protocol.attendance import Attendance, AttendancePage, Attended
from recognd.protocol.paging import pages
from recognd.reports.spreadsheet import ATTENDANCE, local_time

HEADING = f"{'Day':14}  {'First':8}  {'Last':8}  {'Visits':6}  {'External id':12}  Name\n"


@click.command()
@report_options
@click.option("--group", metavar="GROUP", help="Only the people in this group.")
@click.option("--fleet", is_flag=True, help="At every device, from the fleet's database.")
@click.pass_obj
def attendance(
    config: Path | None,
    since: float | None,
    until: float | None,
    group: str | None,
    fleet: bool,
    as_json: bool,
    as_csv: bool,
) -> None:
    """List who was in on which day, with when they were first and last seen."""
    for number, page in enumerate(_pages(config, Attendance(since, until, group), fleet)):
        if number == 0 and page.kept_days is not None:
            click.echo(
                f"The history keeps only {count(page.kept_days, 'day')}, so earlier ones are "
                "missing; see days under [history]",
                err=True,
            )
        if as_json:
            click.echo(msgspec.json.Encoder().encode_lines(page.days), nl=False)
        elif as_csv:
            click.echo(ATTENDANCE.heading() * (number == 0) + ATTENDANCE.lines(page.days), nl=False)
        elif page.days:
            click.echo(HEADING * (number == 0) + "\n".join(map(_line, page.days)))
        elif number == 0 and not page.next:
            click.echo("Nobody was named on those days", err=True)


def _pages(config: Path | None, query: Attendance, fleet: bool) -> Iterator[AttendancePage]:
    if fleet:
        from recognd.fleet.server import Server

        with Server(settings_of(config).fleet) as server:
            yield server.attendance(query)
    else:
        with gallery_control(config) as control:
            yield from pages(control.ask, query)


def _line(row: Attended) -> str:
    first, last = (local_time(row, column).time() for column in ("first", "last"))
    who = f"{row.external_id or '':12}  {row.name or row.person}"
    return f"{row.day:%a} {row.day}  {first}  {last}  {row.visits:6}  {who}"


COMMANDS = [attendance]
