"""The web console and the HTTP API."""

import os
from pathlib import Path

import click

from recognd.cli.access import settings_of
from recognd.cli.output import is_journal
from recognd.protocol.errors import RecogndError


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 picks a free one.")
@click.option("--link", is_flag=True, help="Print a new login link to a running console, and exit.")
@click.option(
    "--name", metavar="NAME", help="Whose login the link is, in the audit. Default: yours."
)
@click.option("--revoke", is_flag=True, help="End every login and link, and exit.")
@click.pass_obj
def web(config: Path | None, port: int | None, link: bool, name: str | None, revoke: bool) -> None:
    """Serve the web console and the HTTP API.

    Prints a link that signs a browser in. The link works for an hour. Programs need a token
    from `recognd tokens new`.
    """
    try:
        from recognd.bridges.web import server
    except ModuleNotFoundError as error:
        raise RecogndError(
            f"the console needs {error.name}; install recognd with its `web` extra"
        ) from None
    from recognd.access.actors import unix_user
    from recognd.access.login import Login

    settings = settings_of(config)
    login = Login(settings.state_dir)
    name = unix_user(os.geteuid()).name if name is None else name
    port = settings.web.port if port is None else port
    if revoke:
        login.revoke_all()
        click.echo("Every browser is signed out, and earlier links no longer work", err=True)
    if link:
        click.echo(f"{server.address_of(settings.web, port)}#token={login.link_token(name)}")
    if link or revoke:
        return
    with server.listen(settings.web.host, port) as listener:
        address = server.address_of(settings.web, listener.getsockname()[1])
        if is_journal(1):
            # More people may read the journal than may see faces or change the gallery.
            click.echo(f"Serving {address}; for a login link, run: sudo recognd web --link")
        else:
            click.echo(f"Open this link within an hour: {address}#token={login.link_token(name)}")
        server.serve(listener, config, settings, login)


COMMANDS = [web]
