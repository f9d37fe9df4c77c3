"""Crashes, full disks, damaged files and backups."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from recognd.engine.core import Engine
from recognd.gallery import schema
from recognd.gallery.archive import export_gallery
from recognd.gallery.store import Gallery, Photo
from recognd.protocol.errors import RecogndError
from recognd.protocol.person import Person
from recognd.settings.file import load_settings
from tests.gallery.helpers import counts, enroll, named, one_line, query, sample
from tests.support import ANN, BOB, CAT, wait_for

FORMAT_1 = Path(__file__).with_name("data") / "format-1.db"


@pytest.fixture
def file(home):
    """A gallery that holds Ann, with two photos and an impostor's, and José, with one."""
    home.state_dir.mkdir(0o700, exist_ok=True)
    file = Path(shutil.copyfile(FORMAT_1, home.state_dir / "gallery.db"))
    file.chmod(0o600)
    return file


def test_a_gallery_in_format_1_still_opens(file, control):
    """This test and its file stay as they are, whatever formats follow."""
    assert counts(control) == {"Ann": 2, "José": 1}
    assert [photo["impostor"] for photo in control.photos("Ann")] == [False, False, True]
    assert (named(control, ANN), named(control, BOB)) == ("Ann", "José")
    assert control.enroll("Ann", sample(ANN, 1))["added"] == 0


def contents(gallery):
    photos = [row for person in gallery.everyone() for row in gallery.photos(person)]
    return [
        (row, (gallery.whose(row[0]), gallery.photo(row[0])), gallery.templates(row[0]))
        for row in photos
    ]


def test_an_older_format_is_migrated_by_its_owner_and_only_read_by_others(home, file):
    stored = query(home, "SELECT id, person, digest, jpeg, added FROM photos ORDER BY id")
    query(home, "UPDATE sqlite_sequence SET seq = 50")  # as after removals
    original = file.read_bytes()
    read = contents(Gallery(file, writable=False))
    assert file.read_bytes() == original
    assert stored == sorted(
        (number, person.id, photo.digest, photo.jpeg, added)
        for (number, _, added), (person, photo), _ in read
    )
    assert sum(len(templates) for *_, templates in read) == 1
    gallery = Gallery(file)
    assert contents(gallery) == read
    assert query(home, "PRAGMA user_version") == [(schema.FORMAT,)]
    gallery.add(cat := Person("cat", "Cat"), [(Photo("digest", b"jpeg", []), {})])
    assert gallery.photos(cat)[0][0] == 51


def test_a_migration_killed_at_any_statement_loses_nothing(home, file):
    """Each child goes on from the file and the journal that the one before it left."""
    whole, attempts = contents(Gallery(file, writable=False)), home.folder / "attempts"
    crashes = f"""
import itertools, os, pathlib, shutil
from recognd.gallery import schema
file = pathlib.Path({str(file)!r})
for fatal in itertools.count(1):
    if not os.fork():
        database, count = schema.connect(file), itertools.count()
        database.execute("PRAGMA cache_size = 1")  # so that half-made pages reach the file
        database.set_trace_callback(lambda _: next(count) == fatal and os.kill(os.getpid(), 9))
        schema.upgrade(database, file)
        os._exit(0)
    if os.wait()[1] != 9:
        break
    shutil.copytree(file.parent, pathlib.Path({str(attempts)!r}, str(fatal)))"""
    subprocess.run([sys.executable, "-c", crashes], check=True)
    torn = [path.with_name("gallery.db") for path in attempts.glob("*/gallery.db-journal")]
    assert sum(path.read_bytes() != FORMAT_1.read_bytes() for path in torn) > 10
    for path in [*torn, file]:
        assert contents(Gallery(path)) == whole


@pytest.mark.parametrize("victim", ["daemon", "command"])
def test_an_acknowledged_photo_survives_kill_9(home, victim):
    daemon = home.start() if victim == "daemon" else None
    photos = [home.photo(ANN, number) for number in range(1, 11)]
    command = home.spawn("enroll", "--json", "Ann", *photos)
    wait_for(lambda: command.log.read_text().count("added") >= 2)
    (daemon or command).kill()
    command.wait(30)
    output = command.log.read_text()
    assert "Traceback" not in output
    assert "refused" not in output
    acknowledged = [json.loads(line)["file"] for line in output.splitlines() if "added" in line]
    again = home.json("enroll", "Ann", *acknowledged)
    assert [verdict["added"] for verdict in again] == [0] * len(acknowledged)


def test_a_change_cut_short_by_kill_9_is_undone_even_for_a_reader(home, file):
    crash = f"""
import os, sqlite3
database = sqlite3.connect({str(file)!r})
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE photos SET jpeg = zeroblob(200000)")
os.kill(os.getpid(), 9)"""
    subprocess.run([sys.executable, "-c", crash])
    assert file.read_bytes() != FORMAT_1.read_bytes()
    assert export_gallery(file, home.folder / "backup.db") == 2


def test_a_full_disk_loses_nothing_and_recognition_goes_on(home, file):
    daemon = home.start()
    query(home, "DELETE FROM templates")
    query(home, "DELETE FROM vectors")
    query(home, "VACUUM")
    _, unlimited = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (file.stat().st_size, unlimited))

    with pytest.raises(RecogndError, match=r"gallery\.db: .*disk"):
        enroll(home.control, "Cat", CAT)
    home.control.reload()  # whose rebuilt templates cannot be stored either
    assert counts(home.control) == {"Ann": 2, "José": 1}
    assert (named(home.control, ANN), named(home.control, CAT)) == ("Ann", None)

    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    enroll(home.control, "Cat", CAT)
    assert named(home.control, CAT) == "Cat"
    Gallery(file, writable=False).check()


def overwritten(content, at, new):
    return content[:at] + new + content[at + len(new) :]


def with_a_bad_photo(content):
    at = content.index(b"JFIF") + 300
    return overwritten(content, at, bytes([content[at] ^ 1]))


DAMAGE = {
    "emptied": (lambda content: b"", "damaged"),
    "cut short": (lambda content: content[: len(content) // 2], "damaged"),
    "cut to a byte": (lambda content: content[:1], "damaged|not a recognd gallery"),
    "zeroed": (lambda content: bytes(len(content)), "damaged"),
    "a bad schema": (lambda content: content.replace(b"CREATE TABLE", b"\xff" * 12), "damaged"),
    "a bad page": (lambda content: overwritten(content, 4096, b"\xff" * 4096), "damaged"),
    "a bad index": (lambda content: content.replace("josé".encode(), b"josie", 1), "damaged"),
    "one bit of a photo": (with_a_bad_photo, "damaged .*checksum"),
    "newer": (lambda content: overwritten(content, 60, b"\0\0\0\x63"), "format 99.*upgrade"),
    "another program's": (lambda content: overwritten(content, 68, bytes(4)), "not a recognd"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_or_newer_gallery_is_refused_and_left_untouched(home, file, kind):
    spoil, reason = DAMAGE[kind]
    file.write_bytes(content := spoil(file.read_bytes()))
    backup = home.folder / "backup.db"
    backup.write_bytes(b"last night's")

    with pytest.raises(RecogndError, match=reason):
        Engine(load_settings(home.config))
    with pytest.raises(RecogndError, match=reason):
        export_gallery(file, backup)

    assert file.read_bytes() == content
    assert backup.read_bytes() == b"last night's"
    assert not list(home.folder.glob(".*"))


def test_the_daemon_refuses_a_damaged_gallery_and_its_advice_works(home, file):
    file.write_bytes(with_a_bad_photo(file.read_bytes()))
    assert "--salvage" in one_line(home.run("run", status=1))
    moved = file.rename(home.folder / "damaged.db")
    assert "damaged" in one_line(home.run("import", moved, status=1))
    assert not file.exists()
    assert "3 new photos" in home.run("import", "--salvage", moved, status=1).stdout


def test_salvage_gets_past_a_bad_page(home, file):
    content = file.read_bytes()
    page = content.index(b"JFIF") // 4096 * 4096
    file.write_bytes(overwritten(content, page, bytes(4096)))
    result = home.run("import", "--salvage", file.rename(home.folder / "damaged.db"), status=1)
    assert "damaged" in result.stderr
    assert home.json("people")


def test_a_damaged_template_is_made_again(home, file, control):
    assert named(control, ANN) == "Ann"
    sound = contents(control.engine.gallery)
    query(home, "UPDATE vectors SET floats = zeroblob(3)")
    control.engine.load(control.engine.recogniser.stages)
    assert contents(control.engine.gallery) == sound


def test_export_and_import_move_a_gallery(file, either):
    backup = either.folder / "a backup?.db"
    before = either.json("people")
    either.run("export", backup)
    assert backup.stat().st_mode & 0o777 == 0o600
    content = backup.read_bytes()
    either.run("forget", "--yes", "Ann")
    either.run("rename", "José", "Pepe")

    unanswered = either.run("import", backup)
    assert "Ann was forgotten here" in unanswered.stderr
    assert unanswered.stdout == "Imported 1 person; 0 new photos\n"
    assert either.run("import", backup, input="y\n").stdout.splitlines() == [
        "Ann: enrolled, 2 photos added, 1 rejection added",
        "Imported 2 people; 3 new photos",
    ]

    assert either.json("people") == [before[0], before[1] | {"name": "Pepe"}]
    assert query(either, "SELECT count(*) FROM photos WHERE impostor") == [(1,)]
    assert either.json("identify", either.photo(ANN, 1))[0]["faces"][0]["name"] == "Ann"
    assert backup.read_bytes() == content


def test_import_does_not_give_one_face_two_names(home, control):
    enroll(control, "Annie", ANN, [1])
    result = home.run("import", FORMAT_1, status=1)
    assert one_line(result) == "recognd: Ann: this picture is already enrolled as Annie"
    assert counts(control) == {"Annie": 1, "José": 1}


@pytest.mark.parametrize(
    ("target", "reason"),
    [("state/gallery.db", "itself"), ("absent/x.db", "no folder"), ("state", "not an ordinary")],
)
def test_export_refuses_a_bad_target(home, file, target, reason):
    with pytest.raises(RecogndError, match=reason):
        export_gallery(file, home.folder / target)
