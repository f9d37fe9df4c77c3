"""An office's commands, timed from start to end beside a running daemon: roster and attendance.

The people have made-up photos, whose files a roster that changes nothing must still look at.
"""

import os
import random
import time
from contextlib import closing
from statistics import median

import click

from benchmarks.history import new_home, timed
from recognd.gallery.store import Gallery
from recognd.history.store import HistoryFile
from recognd.protocol.events import Verdict
from recognd.protocol.history import PastVisit
from recognd.protocol.person import Person
from recognd.roster import applying, reading
from recognd.system.clock import DAY, system_clock
from tests.fleet.devices import new_photo

PHOTO_BYTES, VISITS_A_DAY = 100_000, 8


def staff(home, people):
    """Write a roster with its photos, and a gallery that it has been applied to."""
    (photos := home.folder / "photos").mkdir()
    rows = [f"{n:05},Person {n},staff,2099-01-31" for n in range(people)]
    (path := home.folder / "staff.csv").write_text(
        "external_id,name,groups,valid_until\n" + "\n".join(rows)
    )
    sheet = reading.read_roster(path.read_bytes())
    for row in sheet.rows:
        (photos / f"{row.external_id}.jpg").write_bytes(os.urandom(PHOTO_BYTES))
    find = applying.in_folder(photos, home.folder)
    with closing(Gallery(home.state_dir / "gallery.db")) as gallery, gallery.entry() as draft:
        for row in sheet.rows:
            gallery.add(person := Person(f"id-{row.row}", row.name), [(new_photo(), {})])
            draft.set(person.id, "external_id", row.external_id)
            draft.set(person.id, "photo_files", applying.digest_of(find(row, "")))
    return "roster", path, "--photos", photos


def month(home, people):
    dice, now = random.Random(0), time.time()
    starts = sorted(now - dice.uniform(0, 29 * DAY) for _ in range(people * 29 * VISITS_A_DAY))
    with closing(HistoryFile(home.state_dir / "history.db", system_clock)) as file:
        whose = (f"id-{dice.randrange(people) + 2}" for _ in starts)
        file.append(
            [
                PastVisit(f"v{start}", "door", Verdict.KNOWN, None, next(whose), start, 3)
                for start in starts
            ]
        )
    return len(starts)


@click.command(help=__doc__)
def main():
    for people in (1000, 10_000):
        with new_home('[recognition]\nextractors = ["fpca"]\n') as home:
            command = staff(home, people)
            visits = month(home, people) if people == 1000 else 0
            home.start()
            home.control.reload()  # which waits for the templates
            click.echo(f"A roster that edits all {people:,}: {timed(home.run, *command):.2f} s")
            assert f"{people} unchanged" in home.run(*command).stdout
            seconds = median(timed(home.run, *command) for _ in range(3))
            click.echo(f"The same again, changing nothing: {seconds:.2f} s")
            for form in ([], ["--json"], ["--csv"]) if visits else ():
                seconds = median(timed(home.run, "attendance", *form) for _ in range(3))
                click.echo(f"attendance {' '.join(form)} of {visits:,} visits: {seconds:.2f} s")


if __name__ == "__main__":
    main()
