"""Listing and changing the gallery."""

import time
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from recognd.cli.access import daemon_control, gallery_control
from recognd.cli.options import yes_option
from recognd.cli.output import count, describe_person, json_option, print_json
from recognd.protocol.errors import NotRunning, RecogndError
from recognd.protocol.people import Describe, Forget, People, Rename, erasure_advice, merge_advice
from recognd.protocol.status import Status


@click.command()
@json_option
@click.pass_obj
def people(config: Path | None, as_json: bool) -> None:
    """List who is enrolled."""
    with gallery_control(config) as control:
        everyone, lookalikes = control.ask(People()).people, []
        with suppress(NotRunning):  # finding them takes the models, which only a daemon has at hand
            lookalikes = control.ask(Status()).lookalikes
    for person in everyone:
        if as_json:
            print_json(msgspec.to_builtins(person))
        else:
            click.echo(describe_person(person))
    for one, other in lookalikes:
        click.echo(". ".join(merge_advice(one.name, other.name)), err=True)
    if not everyone and not as_json:
        click.echo("Nobody is enrolled yet; see `recognd enroll --help`", err=True)


@click.command()
@click.argument("name")
@click.option("--remove", type=int, metavar="ID", help="Remove one photo, or take back a `reject`.")
@json_option
@click.pass_obj
def photos(config: Path | None, name: str, remove: int | None, as_json: bool) -> None:
    """List a person's photos, or remove one."""
    with gallery_control(config) as control:
        if remove is not None:
            if all(photo["photo"] != remove for photo in control.photos(name)):
                raise RecogndError(f"{name} has no photo {remove}")
            control.remove_photo(remove)
        stored = control.photos(name)
    for photo in stored:
        if as_json:
            print_json(photo)
        else:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(photo["added"]))
            click.echo(
                f"{photo['photo']}  {when}" + "  (rejected: someone else)" * photo["impostor"]
            )


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--namesake", is_flag=True, help="Take the name even if someone else has it.")
@click.pass_obj
def rename(config: Path | None, old: str, new: str, namesake: bool) -> None:
    """Change a person's name. Their id stays."""
    with gallery_control(config) as control:
        renamed = control.ask(Rename(old=old, new=new, namesake=namesake))
    click.echo(f"{old} is now {renamed.name}")


@click.command()
@click.argument("name")
@yes_option
@click.pass_obj
def forget(config: Path | None, name: str, yes: bool) -> None:
    """Erase a person, with their photos, templates and visits."""
    request = Forget(name)
    if not yes:
        with gallery_control(config) as control:
            person = control.ask(Describe(name, removed=True))
        stored, request = count(person.photos, "photo"), Forget(person=person.person)
        click.confirm(
            f"Erase {person.name}, {stored} and their visits for good?", abort=True, err=True
        )
    with gallery_control(config) as control:
        erasure = control.ask(request)
    click.echo(f"Forgot {erasure.name}")
    if erasure.problem:
        click.echo(". ".join(erasure_advice(erasure.problem)), err=True)


@click.command()
@json_option
@click.pass_obj
def visitors(config: Path | None, as_json: bool) -> None:
    """List recent visits, for `enroll --visit` and `reject`."""
    visits = daemon_control(config).visitors()
    if not visits and not as_json:
        click.echo("No usable face has been seen lately", err=True)
    for visit in visits:
        if as_json:
            print_json(visit)
        else:
            when = time.strftime("%a %H:%M:%S", time.localtime(visit["time"]))
            who = visit["name"] or f"({visit['verdict']})"
            click.echo(f"{visit['visit']}  {when}  {visit['camera']}  {who}")


@click.command()
@click.argument("visit")
@click.argument("name", required=False)
@click.pass_obj
def reject(config: Path | None, visit: str, name: str | None) -> None:
    """Say that a recent VISIT was not the person named.

    That face is stored, and will not match the person again.
    """
    reply = daemon_control(config).reject_visit(visit, name)
    click.echo(f"That face will no longer be taken for {reply['name']}")


COMMANDS = [people, photos, rename, forget, visitors, reject]
