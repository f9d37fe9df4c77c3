"""Tokens for the HTTP API."""

import time
from pathlib import Path

import click

from recognd.access.tokens import Scope, Tokens
from recognd.cli.access import settings_of
from recognd.cli.output import json_option, print_json
from recognd.cli.table import table_lines


@click.group()
def tokens() -> None:
    """Make, list and revoke tokens for the HTTP API."""


@tokens.command()
@click.argument("name")
@click.option(
    "--scope",
    "scopes",
    type=click.Choice(Scope, case_sensitive=False),
    multiple=True,
    default=tuple(Scope),
    help="What it may be used for. Repeat for several. Default: all.",
)
@click.pass_obj
def new(config: Path | None, name: str, scopes: tuple[Scope, ...]) -> None:
    """Print a new token. It is shown only this once."""
    click.echo(_tokens(config).issue(name, scopes))


@tokens.command("list")
@json_option
@click.pass_obj
def list_tokens(config: Path | None, as_json: bool) -> None:
    """List the tokens' names and scopes."""
    rows = [("Name", "Scopes", "Made")]
    for token in _tokens(config).all():
        if as_json:
            print_json({"name": token.name, "scopes": token.scopes, "created": token.created})
        day = time.strftime("%Y-%m-%d", time.localtime(token.created))
        rows.append((token.name, ", ".join(token.scopes), day))
    if len(rows) == 1:
        click.echo("There are no tokens. To make one: recognd tokens new NAME", err=True)
    elif not as_json:
        click.echo("\n".join(table_lines(rows)))


@tokens.command()
@click.argument("name")
@click.pass_obj
def revoke(config: Path | None, name: str) -> None:
    """End a token at once, and any stream of events that it has open."""
    click.echo(f"Revoked {_tokens(config).revoke(name).name}")


def _tokens(config: Path | None) -> Tokens:
    return Tokens(settings_of(config).state_dir)


COMMANDS = [tokens]
