"""Copies: of the gallery, of one person's data, and of the whole state."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from recognd.cli.access import daemon_control, gallery_control, gallery_lock, settings_of
from recognd.cli.options import yes_option
from recognd.cli.output import Progress, count
from recognd.protocol.errors import Code, NotRunning, RecogndError
from recognd.protocol.people import Describe
from recognd.protocol.person import Person
from recognd.system.files import writing_out

if TYPE_CHECKING:
    from recognd.client import Control
    from recognd.gallery.store import Gallery

TARGET = click.Path(path_type=Path, dir_okay=False, readable=False)
SOURCE = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("file", type=TARGET)
@click.option("--person", metavar="NAME", help="Write all that is held on them, as a ZIP file.")
@click.pass_obj
def export(config: Path | None, file: Path, person: str | None) -> None:
    """Write the people and their photos to FILE, for another device."""
    from recognd.gallery.archive import export_gallery
    from recognd.reports.person import write_person

    settings = settings_of(config)
    if person is None:
        written = export_gallery(settings.gallery_file, file)
        return click.echo(f"Exported {count(written, 'person', 'people')} to {file}")
    with gallery_control(config) as control:
        entry = control.ask(Describe(person, removed=True))
        with writing_out(file, settings.state_dir) as draft, draft.open("wb") as target:
            write_person(control, settings.fleet, entry.person, target)
    click.echo(f"Exported all that is held on {entry.name} to {file}")


@click.command("import")
@click.argument("file", type=SOURCE)
@click.option("--salvage", is_flag=True, help="Take what is sound from a damaged file.")
@click.option("--yes", "-y", is_flag=True, help="Bring back those who were forgotten here.")
@click.pass_obj
def import_(config: Path | None, file: Path, salvage: bool, yes: bool) -> None:
    """Add the people in an exported FILE. Nobody is removed."""
    from recognd.gallery.archive import open_archive

    with closing(open_archive(file)) as archive:
        if not salvage:
            archive.check()
        job = _Import(archive)
        with gallery_control(config) as control:
            forgotten = job.run(control, archive.everyone(), revive=yes)
        if revived := [person for person in forgotten if _is_wanted_back(person)]:
            with gallery_control(config) as control:  # whose lock was let go for the questions
                job.run(control, revived, revive=True)
    people, photos = count(job.tally["people"], "person", "people"), job.tally["photos"]
    click.echo(f"Imported {people}; {count(photos, 'new photo')}")
    sys.exit(1 if job.tally["failures"] else 0)


class _Import:
    def __init__(self, archive: "Gallery") -> None:
        self.tally = Counter[str]()
        self._archive, self._progress = archive, Progress("importing people")

    def run(self, control: "Control", people: list[Person], revive: bool) -> list[Person]:
        """Return those who were left out for having been forgotten."""
        forgotten = []
        for done, person in enumerate(people, 1):
            try:
                self._add(control, person, revive, partial(self._report, person))
            except NotRunning:
                raise
            except RecogndError as error:
                if error.code == Code.FORGOTTEN:
                    forgotten.append(person)
                else:
                    self._report(person, error)
            self._progress(done, len(people))
        return forgotten

    def _add(
        self, control: "Control", person: Person, revive: bool, report: Callable[[Exception], None]
    ) -> None:
        from recognd.gallery.archive import restore_requests

        here: dict[str | None, str] = {}  # they may have another id here
        for each in self._archive.ids_of(person.id):
            for request in restore_requests(self._archive, each, report):
                heir = here.get(request.merged_into, request.merged_into)
                reply = control.ask(replace(request, merged_into=heir, revive=revive))
                here.setdefault(each if each == person.id else None, reply.person)
                self.tally["photos"] += reply.added
                left_out = f"{count(reply.left_out, 'photo')} left out, having been removed here"
                if news := ", ".join(
                    filter(None, (reply.summary, left_out * bool(reply.left_out)))
                ):
                    self._progress.clear()
                    click.echo(f"{reply.name}: {news}")
                if reply.kept_apart:
                    click.echo(
                        f"{person.name} does not look like the {person.name} who is "
                        f"enrolled here, and was imported as {reply.name}"
                    )
        self.tally["people"] += bool(here)

    def _report(self, person: Person, error: Exception) -> None:
        self.tally["failures"] += 1
        self._progress.clear()
        click.echo(f"recognd: {person.name}: {error}", err=True)


def _is_wanted_back(person: Person) -> bool:
    try:
        return click.confirm(f"{person.name} was forgotten here. Bring them back?", err=True)
    except click.Abort as abort:
        if not isinstance(abort.__context__, EOFError):
            raise
        click.echo("\nLeft out, for want of an answer; --yes brings them back", err=True)
        return False


@click.command()
@click.argument("file", type=TARGET)
@click.pass_obj
def backup(config: Path | None, file: Path) -> None:
    """Write the gallery, history, audit, tokens and calibrations to FILE."""
    from recognd.backup.archive import write_backup

    settings = settings_of(config)
    with writing_out(file, settings.state_dir) as draft, draft.open("wb") as target:
        write_backup(settings, target)
    click.echo(f"Backed up to {file}, which is not encrypted")


@click.command()
@click.argument("file", type=SOURCE)
@yes_option
@click.pass_obj
def restore(config: Path | None, file: Path, yes: bool) -> None:
    """Replace the gallery, history, audit, tokens and calibrations with a backup's."""
    from recognd.access.actors import unix_user
    from recognd.backup import archive, handlers, pending

    settings = settings_of(config)
    with file.open("rb") as source, archive.unpacked(settings, source) as contents:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(contents.time))
        click.echo(
            f"The backup of {contents.device} from {when} has "
            f"{count(contents.people, 'person', 'people')}, {count(contents.visits, 'visit')} "
            f"and {count(contents.tokens, 'token')}"
        )
        if contents.forgotten:
            click.echo(f"{contents.forgotten} of them, forgotten since, will be back", err=True)
        if not yes and pending.state_in(settings.state_dir):
            click.confirm(f"Replace all that is in {settings.state_dir}?", abort=True, err=True)
        with gallery_lock(settings) as is_held:
            if is_held:
                handlers.commit(settings, unix_user(os.geteuid()))
                pending.settle(settings.state_dir)
            else:
                archive.restore_through(daemon_control(config))
    click.echo("Restored")


COMMANDS = [export, import_, backup, restore]
