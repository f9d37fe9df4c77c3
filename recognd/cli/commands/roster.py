"""Making the gallery match a list of people."""

import sys
from collections import Counter
from pathlib import Path

import click
import msgspec
from msgspec.structs import replace

from recognd.cli.access import gallery_control
from recognd.cli.output import Progress, count, json_option, print_json
from recognd.protocol.audit import UNDO_DAYS
from recognd.protocol.roster import Plan, Roster

PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("file", type=PATH)
@click.option("--photos", type=PATH, metavar="DIR", help="A file or a folder named after each id.")
@click.option("--dry-run", is_flag=True, help="Only show what it would do.")
@click.option("--remove-missing", is_flag=True, help="Remove those with an id who are not listed.")
@click.option("--force", is_flag=True, help="Enrol faces even if they look like someone else's.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask, even if it removes many.")
@json_option
@click.pass_obj
def roster(
    config: Path | None,
    file: Path,
    photos: Path | None,
    dry_run: bool,
    remove_missing: bool,
    force: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Make the gallery match the list in a CSV FILE.

    Its columns are external_id, name, and optionally groups, valid_until, consent and photo.
    """
    from recognd.roster import applying, reading

    with file.open("rb") as opened:
        sheet = reading.read_roster(opened.read(reading.MAX_BYTES + 1))
    find = applying.in_folder(photos, file.parent)
    options = Roster([], remove_missing, expects_photos=bool(photos), force=force)
    with gallery_control(config) as control:
        request, plan = applying.prepare(control, sheet, find, options, Progress("reading photos"))
        for problem in plan.problems:
            click.echo(f"recognd: {file}, row {problem.row}: {problem.error}", err=True)
        if plan.problems:
            sys.exit("recognd: nothing was changed")
        _show(plan, as_json)
        if dry_run:
            return
        if plan.drastic and not yes:
            leavers = count(sum(line.action == "remove" for line in plan.lines), "person", "people")
            question = f"The list has only {count(len(sheet.rows), 'row')}. Remove {leavers}?"
            click.confirm(question, abort=True, err=True)
        change = applying.apply(control, replace(request, confirmed=plan.drastic)).change
    if change and plan.lines:
        undo = f"recognd undo --change {change}"
        click.echo(f"Applied. For {UNDO_DAYS} days, this takes it back: {undo}", err=as_json)


def _show(plan: Plan, as_json: bool) -> None:
    for line in plan.lines:
        if as_json:
            print_json(msgspec.to_builtins(line))
        else:
            click.echo(f"{line.action:6}  {line.external_id}  {line.name}: {line.summary}")
    tally = Counter(line.action for line in plan.lines)
    actions = ", ".join(f"{tally[action]} to {action}" for action in ("add", "change", "remove"))
    click.echo(f"{actions}; {plan.unchanged} unchanged", err=as_json)
    if plan.missing:
        click.echo(f"{plan.missing} not on the list, and kept; see --remove-missing", err=True)
    if plan.ignored:
        click.echo(f"Columns that are not used: {', '.join(plan.ignored)}", err=True)


COMMANDS = [roster]
