"""Sharing one gallery between devices, through PostgreSQL."""

import re
import secrets
from pathlib import Path

import click
import msgspec

from recognd.cli.access import gallery_control, settings_of
from recognd.cli.options import yes_option
from recognd.cli.output import count, json_option, print_json
from recognd.cli.table import table_lines
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.protocol.fleet import Device, FleetLeave, FleetRejoin

PLAIN_ADVICE = "If the server refuses a hashed password, add --plain-password"

run_option = click.option(
    "--run",
    "url",
    metavar="URL",
    help="Run the SQL as the administrator at URL. Default: print it.",
)


@click.group(invoke_without_command=True)
@click.pass_context
def fleet(context: click.Context) -> None:
    """Share the gallery with other devices, through PostgreSQL.

    With no command, it runs beside the daemon until stopped. The [fleet] table of the settings
    names the database.
    """
    if context.invoked_subcommand is None:
        from recognd.fleet import main

        main.run(settings_of(context.obj))


@fleet.command()
@json_option
@click.pass_obj
def devices(config: Path | None, as_json: bool) -> None:
    """List the devices, each as it was at its last contact."""
    from recognd.fleet.server import Server

    with Server(settings_of(config).fleet) as server:
        listed = server.devices().devices
    if as_json:
        for device in listed:
            print_json(msgspec.to_builtins(device))
    else:
        heading = ("Device", "Role", "Access", "Version", "Last contact", "Backlog")
        click.echo("\n".join(table_lines([heading, *map(_row, listed)])))


@fleet.command()
@click.argument("role")
@click.option("--read-only", is_flag=True, help="For a door that may not change the gallery.")
@click.option("--plain-password", is_flag=True, help="For a server that takes no hashed password.")
@run_option
def grant(role: str, read_only: bool, plain_password: bool, url: str | None) -> None:
    """Make a ROLE for one device, or give it a new password and rights.

    The SQL also creates or migrates the schema. The password goes to stderr, or with --run to
    stdout. The SQL holds only its hash, unless you give --plain-password.
    """
    from recognd.fleet import roles

    password = secrets.token_urlsafe(24)
    statements = roles.grant(role, password, read_only=read_only, hashed=not plain_password)
    try:
        _administer(statements, url)
    except Unavailable as error:
        if not plain_password and re.search("plain|clear.?text|hash|encrypted", str(error), re.I):
            raise Unavailable(f"{error}. {PLAIN_ADVICE}") from None
        raise
    if not (url or plain_password):
        click.echo(PLAIN_ADVICE, err=True)
    click.echo(password if url else f"The password of {role} will be: {password}", err=not url)


@fleet.command()
@click.argument("role")
@run_option
def revoke(role: str, url: str | None) -> None:
    """Shut a device's ROLE out, and end its connections."""
    from recognd.fleet import roles

    _administer(roles.revoke(role), url)


@fleet.command()
@run_option
def upgrade(url: str | None) -> None:
    """Bring the database up to this recognd's format. Older devices then wait for their upgrade."""
    from recognd.fleet import schema

    _administer([schema.script()], url)


@fleet.command()
@yes_option
@click.pass_obj
def rejoin(config: Path | None, yes: bool) -> None:
    """Start afresh with a new or restored database, or in the place of another device.

    This device offers it everyone that it has, and the ids of those who were forgotten.
    """
    if not yes:
        question = "Send this gallery to the database at fleet.url, and take in the people there?"
        click.confirm(question, abort=True, err=True)
    with gallery_control(config) as control:
        control.ask(FleetRejoin())
    click.echo("This device joins afresh when `recognd fleet` next reaches the database")


@fleet.command()
@click.pass_obj
def leave(config: Path | None) -> None:
    """Make this a lone device again, with the people that it has."""
    if settings_of(config).fleet.url:
        raise RecogndError("first stop `recognd fleet`, and remove url from [fleet]")
    with gallery_control(config) as control:
        control.ask(FleetLeave())
    click.echo("This device is in no fleet")


def _administer(statements: list[str], url: str | None) -> None:
    from recognd.fleet.server import Server
    from recognd.settings import Fleet

    if url is None:
        return click.echo("".join(statements))
    with Server(Fleet(url=url)) as server:
        for statement in statements:
            server.run(statement)


def _row(device: Device) -> tuple[str, ...]:
    seconds = max(int(device.silent_for), 0)
    units = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
    size, unit = next((each for each in units if seconds >= each[0]), units[-1])
    behind = f"; {count(device.behind, 'person', 'people')} to fetch" * bool(device.behind)
    backlog = f"{device.backlog}{behind}"
    contact = f"{count(seconds // size, unit)} ago"
    return device.device, device.role, device.access, device.version, contact, backlog


COMMANDS = [fleet]
