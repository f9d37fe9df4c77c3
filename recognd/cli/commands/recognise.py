"""Recognising the faces in files."""

import sys
from pathlib import Path
from typing import Any

import click

from recognd.cli.access import daemon_control, gallery_control, settings_of
from recognd.cli.output import Progress, describe_event, json_option, print_json
from recognd.protocol.errors import NotRunning, RecogndError


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--liveness", is_flag=True, help="Check each face's liveness: a spoof gets no name.")
@json_option
@click.pass_obj
def identify(config: Path | None, files: tuple[str, ...], liveness: bool, as_json: bool) -> None:
    """Say who is in each photo. Fails if a file cannot be read."""
    failed = False
    with gallery_control(config) as control:
        for file in files:
            result: dict[str, Any]
            try:
                result = {"faces": control.identify(file, liveness=liveness)}
                text = "; ".join(map(_describe_face, result["faces"])) or "no face"
            except NotRunning:
                raise
            except RecogndError as error:
                failed, result, text = True, {"error": str(error)}, f"error: {error}"
            if as_json:
                print_json({"file": file, **result})
            else:
                click.echo(f"{file}: {text}")
    sys.exit(1 if failed else 0)


@click.command()
@click.argument("video", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--camera", metavar="CAMERA", help="Use this camera's rotation, zones, dozing and liveness."
)
@json_option
@click.pass_obj
def replay(config: Path | None, video: Path, camera: str | None, as_json: bool) -> None:
    """Print the events that the daemon would publish for a VIDEO."""
    from recognd.engine.replay import replay_file

    for event in replay_file(settings_of(config), video, Progress, camera):
        if as_json:
            print_json(event.raw)
        else:
            click.echo(f"{event.time:8.2f}  {describe_event(event)}")


@click.command()
@click.argument("camera")
@click.argument("files", nargs=-1, required=True)
@json_option
@click.pass_obj
def submit(config: Path | None, camera: str, files: tuple[str, ...], as_json: bool) -> None:
    """Hand stills of one moment to a push CAMERA.

    Each person in them makes one visit. A file called - is read from the standard input.
    """
    stills = (sys.stdin.buffer.read() if file == "-" else file for file in files)
    visits = daemon_control(config).submit(camera, *stills)
    if as_json:
        print_json({"visits": visits})
    else:
        click.echo("; ".join(map(_describe_face, visits)) or "no face")


def _describe_face(face: dict[str, Any]) -> str:
    detail = face["skipped"] or f"score {face['score']:.1f}"
    if face.get("liveness") in ("live", "spoof"):
        detail += f", {face['liveness']}"
    return f"{face['name'] or face['verdict']} ({detail})"


COMMANDS = [identify, replay, submit]
