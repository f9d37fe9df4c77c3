"""Editing a person's attributes, and making two people one."""

from pathlib import Path
from typing import Any

import click
import msgspec

from recognd.cli.access import gallery_control
from recognd.cli.options import attribute_options
from recognd.cli.output import describe_person, json_option, print_json
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.people import Describe, Edit, Merge


@click.command()
@click.argument("name")
@attribute_options
@json_option
@click.pass_obj
def edit(config: Path | None, name: str, attributes: dict[str, Any], as_json: bool) -> None:
    """Set a person's external id, groups, last day or consent. The rest stays as it is."""
    with gallery_control(config) as control:
        person = control.ask(Edit(control.ask(Describe(name)).person, **attributes))
    if as_json:
        print_json(msgspec.to_builtins(person))
    else:
        click.echo(describe_person(person))


@click.command()
@click.argument("source", metavar="FROM")
@click.argument("into")
@click.option("--yes", "-y", is_flag=True, help="Do not ask, even if their faces are unlike.")
@click.pass_obj
def merge(config: Path | None, source: str, into: str, yes: bool) -> None:
    """Make two people one. INTO gets FROM's photos, groups and visits, and any earlier last day."""
    with gallery_control(config) as control:
        going, staying = (control.ask(Describe(name)) for name in (source, into))
        try:
            merged = control.ask(Merge(going.person, staying.person, force=yes))
        except RecogndError as refusal:
            if refusal.code != Code.UNLIKE_PERSON:
                raise
            merged = None
    if merged is None:
        question = f"{going.name} does not look like {staying.name}. Merge them anyway?"
        click.confirm(question, abort=True, err=True)  # with the gallery's lock let go
        with gallery_control(config) as control:
            merged = control.ask(Merge(going.person, staying.person, force=True))
    click.echo(f"{going.name} is now {describe_person(merged).replace('  (', ' (', 1)}")
    if going.external_id not in (None, merged.external_id):
        click.echo(f"The external id {going.external_id} is no longer in use", err=True)


COMMANDS = [edit, merge]
