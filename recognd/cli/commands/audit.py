"""Who changed the gallery, and taking a change back."""

import sys
import time
from pathlib import Path

import click
import msgspec

from recognd.cli.access import gallery_control
from recognd.cli.options import report_options, yes_option
from recognd.cli.output import print_json
from recognd.protocol.audit import Audit, AuditEntry, Undo, UndoVisit
from recognd.protocol.paging import pages
from recognd.protocol.people import Describe
from recognd.protocol.requests import MAX_PAGE
from recognd.reports.spreadsheet import CHANGES


@click.command()
@report_options
@click.option("--person", metavar="NAME", help="Only the changes to this person.")
@click.pass_obj
def audit(
    config: Path | None,
    since: float | None,
    until: float | None,
    person: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """List the changes to the gallery, oldest first."""
    with gallery_control(config) as control:
        whose = None if person is None else control.ask(Describe(person, removed=True)).person
        query = Audit(since, until, whose, limit=MAX_PAGE)
        for number, page in enumerate(pages(control.ask, query)):
            if as_json:
                for change in page.changes:
                    print_json(msgspec.to_builtins(change))
            elif as_csv:
                click.echo(
                    CHANGES.heading() * (number == 0) + CHANGES.lines(page.changes), nl=False
                )
            elif page.changes:
                click.echo("\n".join(map(_line, page.changes)))
            else:
                click.echo("No change was found", err=True)


@click.command()
@click.argument("visit", required=False)
@click.option(
    "--change", type=click.IntRange(1, 2**63 - 1), metavar="ID", help="See `recognd audit`."
)
@click.option("--dry-run", is_flag=True, help="Only say what it would do.")
@yes_option
@click.pass_obj
def undo(
    config: Path | None, visit: str | None, change: int | None, dry_run: bool, yes: bool
) -> None:
    """Take back the latest correction of a VISIT, or any change but a `forget`.

    It says what it will do and, at a terminal, asks.
    """
    if (visit is None) == (change is None):
        raise click.UsageError("give VISIT or --change ID")
    with gallery_control(config) as control:
        plan = control.ask(Undo(change, True) if change else UndoVisit(visit or "", True))
    click.echo(f"To undo change {plan.change}: {plan.summary}")
    if dry_run:
        return
    if sys.stdin.isatty() and not yes:
        click.confirm("Go on?", abort=True, err=True)  # with the gallery's lock let go
    with gallery_control(config) as control:
        control.ask(Undo(plan.change))
    click.echo("Undone")


def _line(entry: AuditEntry) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.time))
    action = f"undid {entry.undoes}" if entry.undoes else entry.action
    actor = entry.actor + f" ({entry.via})" * (entry.via not in ("user", "recognd"))
    return f"{entry.change:>5}  {when}  {actor:12}  {action:10}  {entry.summary}"


COMMANDS = [audit, undo]
