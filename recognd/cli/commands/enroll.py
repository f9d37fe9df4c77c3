"""Adding people to the gallery."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click

from recognd.cli.access import gallery_control
from recognd.cli.options import attribute_options
from recognd.cli.output import count, json_option, print_json
from recognd.client.control import Control, Reply
from recognd.protocol.errors import NotRunning, RecogndError
from recognd.protocol.faces import MAX_FILES
from recognd.protocol.names import clean_name

FRIGATE_ATTEMPTS = "train"
PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("name", required=False)
@click.argument("files", nargs=-1, type=PATH)
@click.option("--tree", type=PATH, metavar="DIR", help="A folder per person, named after them.")
@click.option("--camera", metavar="CAMERA", help="Enrol whoever is in front of this camera.")
@click.option("--seconds", type=click.FloatRange(1, 60), default=5.0, help="How long to look.")
@click.option("--visit", metavar="ID", help="Enrol a recent visitor; see `recognd visitors`.")
@click.option("--visitor", metavar="ID", help="Enrol a returning stranger, and name their visits.")
@click.option("--face", type=click.IntRange(1), metavar="N", help="The Nth face from the left.")
@click.option(
    "--force",
    is_flag=True,
    help="Enrol a face even if it looks like someone else's, or unlike NAME.",
)
@click.option("--namesake", is_flag=True, help="Someone new, even if another has that name.")
@attribute_options
@json_option
@click.pass_obj
def enroll(
    config: Path | None,
    name: str | None,
    files: tuple[Path, ...],
    tree: Path | None,
    camera: str | None,
    seconds: float,
    visit: str | None,
    visitor: str | None,
    face: int | None,
    force: bool,
    namesake: bool,
    attributes: dict[str, Any],
    as_json: bool,
) -> None:
    """Enrol NAME from photos, videos, a camera or a recent visit.

    Prints a verdict for each file, and fails if a person got no usable face.
    """
    if sum(map(bool, (files, tree, camera, visit, visitor))) != 1 or (name is None) != bool(tree):
        raise click.UsageError(
            "give NAME FILE..., NAME with --camera, --visit or --visitor, or --tree DIR"
        )
    if face and (camera or visit or visitor):
        raise click.UsageError("--face is for files")
    if tree and attributes.get("external_id"):
        raise click.UsageError("--external-id is for one person; see `recognd roster`")
    options = {"force": force, "namesake": namesake, **attributes}
    if name is not None:
        name = clean_name(name)
        if re.fullmatch("[0-9a-f]{32}", name):  # an id, which tells namesakes apart
            options["person"] = name
    report = partial(_report, as_json)
    if name and camera:
        with gallery_control(config) as control:
            control.snapshot(camera)  # a camera that does not work is reported before anyone poses
            click.echo(f"Look at {camera} for {seconds:g} s, turning your head a little", err=True)
            job = partial(control.enroll_from_camera, name, camera, seconds=seconds, **options)
            succeeded = report(name, camera, _attempt(job))
    elif name and visit:
        with gallery_control(config) as control:
            reply = _attempt(partial(control.enroll_visit, visit, name, **options))
        succeeded = report(name, visit, reply)
        if others := reply.get("other_visits"):
            command = shlex.join(
                ["recognd", "enroll", reply["person"], "--visitor", reply["visitor"]]
            )
            click.echo(f"To name {count(others, 'other visit')} of theirs too: {command}", err=True)
    elif name and visitor:
        with gallery_control(config) as control:
            job = partial(control.call, "enroll_stranger", visitor=visitor, name=name, **options)
            succeeded = report(name, visitor, _attempt(job))
    else:
        people = _files_by_person(name, files, tree)
        for file in _loose_files(tree) if tree else ():
            _print(as_json, str(file), {"name": None, "error": "not in a person's folder"})
        if tree and not force and people.pop(FRIGATE_ATTEMPTS, None):
            problem = (
                "Frigate keeps everybody's unsorted faces here; if it is a person, use --force"
            )
            _print(as_json, str(tree / FRIGATE_ATTEMPTS), {"name": None, "error": problem})
        succeeded = _enroll_files(config, people, face, options, as_json)
    sys.exit(0 if succeeded else 1)


def _files_by_person(
    name: str | None, paths: Sequence[Path], tree: Path | None
) -> dict[str, list[Path]]:
    from recognd.capture.folders import files_in, is_system_file, people_in

    if tree:
        return people_in(tree)
    kept = [path for path in paths if path.is_dir() or not is_system_file(path)]
    return {name or "": [file for path in kept for file in files_in(path)]}


def _loose_files(tree: Path) -> list[Path]:
    from recognd.capture.folders import is_system_file

    return sorted(path for path in tree.iterdir() if not (path.is_dir() or is_system_file(path)))


def _enroll_files(
    config: Path | None,
    people: Mapping[str, Sequence[Path]],
    face: int | None,
    options: Mapping[str, Any],
    as_json: bool,
) -> bool:
    from recognd.capture.pictures import pictures_of
    from recognd.cli.prefetch import prefetched

    enrolled = set()
    with gallery_control(config) as control:
        decoding = prefetched(pictures_of, chain(*people.values()))
        for name, files in people.items():
            fields = {"name": name, **options}
            for start in range(0, len(files), MAX_FILES):
                batch = files[start : start + MAX_FILES]
                crops = [_attempt(partial(_crop, control, next(decoding), face)) for _ in batch]
                for file, reply in zip(batch, _enroll_crops(control, crops, fields), strict=True):
                    if _report(as_json, name, str(file), reply):
                        enrolled.add(name)
                        fields["person"] = reply["person"]  # a namesake is made only once
    for name in people:
        if name not in enrolled:
            click.echo(f"recognd: {name} got no usable face", err=True)
    return len(enrolled) == len(people)


def _crop(control: Control, decoded: Callable[[], Any], face: int | None) -> Reply:
    return control.call("crop", pictures=decoded(), face=face)


def _enroll_crops(control: Control, crops: Sequence[Reply], fields: Reply) -> list[Reply]:
    """Return a reply or a refusal for each file, in order."""
    if not (usable := [crop for crop in crops if "error" not in crop]):
        return list(crops)
    reply = _attempt(partial(control.call, "enroll_crops", files=usable, **fields))
    outcomes = iter(reply.get("files") or [reply] * len(usable))
    return [crop if "error" in crop else next(outcomes) for crop in crops]


def _attempt(job: Callable[[], Reply]) -> Reply:
    try:
        return job()
    except NotRunning:
        raise
    except RecogndError as error:
        return error.as_reply()


def _report(as_json: bool, name: str, origin: str, reply: Reply) -> bool:
    """Print an enrolment's verdict, and return whether the person has that face now."""
    _print(as_json, origin, {"name": name, **reply})
    return "error" not in reply


def _print(as_json: bool, origin: str, reply: Mapping[str, Any]) -> None:
    if as_json:
        print_json({"file": origin, **reply})
    elif "error" in reply:
        click.echo(f"{origin}: refused: {reply['error']}")
    elif reply["added"]:
        click.echo(f"{origin}: enrolled as {reply['name']} ({count(reply['added'], 'face')})")
    else:
        click.echo(f"{origin}: already enrolled as {reply['name']}")


COMMANDS = [enroll]
