"""Editing a person's attributes, and making two people one."""

from datetime import date
from pathlib import Path

import click
from msgspec import UNSET

from recognd.cli.access import gallery_control
from recognd.cli.output import count, describe_person, json_option, print_json
from recognd.cli.times import parse_day
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.people import Describe, Edit, Merge


@click.command()
@click.argument("name")
@click.option("--external-id", metavar="ID", help="Your own id for them; '' removes it.")
@click.option(
    "--group", "groups", multiple=True, help="Give it for each of their groups; '' leaves none."
)
@click.option(
    "--valid-until", metavar="DATE", help="Their last day, such as 2027-01-31 or friday; or never."
)
@json_option
@click.pass_obj
def edit(
    config: Path | None,
    name: str,
    external_id: str | None,
    groups: tuple[str, ...],
    valid_until: str | None,
    as_json: bool,
) -> None:
    """Set a person's external id, groups or last valid day. The rest stays as it is."""
    import msgspec

    last_day = UNSET if valid_until is None else _last_day(valid_until)
    with gallery_control(config) as control:
        person = control.ask(
            Edit(
                control.ask(Describe(name)).person,
                UNSET if external_id is None else external_id.strip() or None,
                tuple(group for group in groups if group.strip()) if groups else UNSET,
                last_day,
            )
        )
    if as_json:
        print_json(msgspec.to_builtins(person))
    else:
        click.echo(describe_person(person))


def _last_day(text: str) -> date | None:
    word = text.strip().lower()
    try:
        return None if word in ("", "never", "none") else parse_day(word, date.today(), ahead=True)
    except ValueError:
        problem = f"{text!r} is not a day; write one like 2027-01-31, friday, tomorrow or never"
        raise click.BadParameter(problem, param_hint="--valid-until") from None


@click.command()
@click.argument("source", metavar="FROM")
@click.argument("into")
@click.option("--yes", "-y", is_flag=True, help="Do not ask, even if their faces are unlike.")
@click.pass_obj
def merge(config: Path | None, source: str, into: str, yes: bool) -> None:
    """Make two people one. INTO gets FROM's photos, groups and visits."""
    with gallery_control(config) as control:
        going, staying = (control.ask(Describe(name)) for name in (source, into))
        try:
            merged = control.ask(Merge(going.person, staying.person, force=yes))
        except RecogndError as refusal:
            if refusal.code != Code.UNLIKE_PERSON:
                raise
            merged = None
    if merged is None:
        question = f"{going.name} does not look like {staying.name}. Merge them for good anyway?"
        click.confirm(question, abort=True, err=True)  # with the gallery's lock let go
        with gallery_control(config) as control:
            merged = control.ask(Merge(going.person, staying.person, force=True))
    click.echo(f"{going.name} is now {merged.name} ({count(merged.photos, 'photo')})")


COMMANDS = [edit, merge]
