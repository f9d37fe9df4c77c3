"""Three devices make and undo random changes while everything between them fails.

Set RECOGND_FLEET_SEEDS to play more stories than the suite has time for.
"""

import os
import random
import shutil
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import date, timedelta
from unittest.mock import patch

import msgspec
import pytest

from recognd.engine.correcting import relabel
from recognd.fleet.connection import Halted
from recognd.fleet.replica import Replica
from recognd.fleet.server import Server
from recognd.gallery.facts import Facts
from recognd.gallery.journal import Draft
from recognd.gallery.schema import photo_key
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.protocol.events import Verdict
from recognd.protocol.fleet import FleetHistory, FleetRejoin
from recognd.protocol.people import Edit, Forget, Rename
from recognd.protocol.person import Person
from recognd.protocol.steps import Label
from tests.fleet.devices import Device, Link, new_photo, settle

SEEDS = range(int(os.environ.get("RECOGND_FLEET_SEEDS", 3)))
STEPS = 300
NAMES = ["Ann", "ann", "Bob", "Cat", "Dan", "Éva", "O'Neil", "李"]
SKEWS = [0, -400 * 86400, 3 * 86400]


class Killed(BaseException):
    pass


class Users:
    """Make changes, and note what they saw. They know nothing of how it is synchronised."""

    def __init__(self, dice):
        self.dice = dice
        self.enrolled, self.forgotten, self.merges = set(), set(), []
        self.traces, self.copied, self.visits = defaultdict(set), set(), {}
        self.written, self.standing = Counter(), defaultdict(set)
        """By person and fact: the values written that nobody has knowingly replaced."""
        self.changes = {
            self.enroll: 5, self.add_photo: 3, self.reject: 3, self.remove_photo: 3, self.rename: 3,
            self.edit: 4, self.merge: 2, self.name_visit: 3, self.undo: 5,
        }  # fmt: skip

    def act(self, change, device):
        people = device.gallery.everyone()
        people.sort(key=lambda person: person.id)
        before = self.facts(device)
        with suppress(RecogndError):  # such as a refusal to undo
            change(device, self.dice.choice(people)) if people else self.enroll(device, None)
        for fact, new in self.facts(device).items():
            if (old := before.get(fact, "")) != new:
                self.written[fact, new] += 1
                # Of a value that was written twice, they may have seen only the first.
                self.standing[fact] = self.standing[fact] - {
                    old if self.written[fact, old] == 1 else new
                } | {new}

    def facts(self, device):
        with device.gallery.reading() as database:
            everyone = [Facts(database, person) for person in self.enrolled]
            return {
                (f.person, key): str(f.values.get(key) or "")
                for f in everyone
                for key in f.lineages()
            }

    def enroll(self, device, _):
        person = Person(self.dice.randbytes(16).hex(), self.dice.choice(NAMES))
        self.enrolled.add(person.id)
        self.add_photo(device, person)

    def add_photo(self, device, person, impostor=False):
        device.add(person, photo := new_photo(self.dice, impostor))
        self.traces[person.id] |= {photo.digest, photo.jpeg[-40:]}

    def reject(self, device, person):
        """The impostor is a stranger, or one of anyone's own photos."""
        gallery = device.gallery
        other = self.dice.choice(sorted(gallery.everyone()))
        own = [photo for photo, impostor, _ in gallery.photos(other) if not impostor]
        if not own or self.dice.random() < 0.3:
            return self.add_photo(device, person, impostor=True)
        device.add(person, copy := replace(gallery.photo(own[0]), impostor=True))
        if other != person:
            self.copied |= {copy.digest, copy.jpeg[-40:]}

    def remove_photo(self, device, person):
        if photos := device.gallery.photos(person):
            device.gallery.remove_photos([self.dice.choice(photos)[0]])

    def rename(self, device, person):
        name = self.dice.choice([*NAMES, self.unique(person), self.unique(person)])
        device.ask(Rename(new=name, person=person.id, namesake=True))

    def edit(self, device, person):
        choices = {
            "external_id": self.unique(person),
            "groups": (self.unique(person),),
            "consent": self.unique(person),
            "valid_until": date(2100, 1, 1) + timedelta(self.dice.randrange(10**6)),
        }
        device.ask(Edit(person.id, **dict([self.dice.choice([*choices.items()])])))

    def merge(self, device, person):
        if (target := self.dice.choice(sorted(device.gallery.everyone()))) != person:
            device.merge(person, target)
            self.merges.append((person.id, target.id))

    def visit(self, device, person):
        visit = self.dice.randbytes(6).hex()
        self.visits[visit] = device
        device.visit(self.dice.choice([person, None]), visit=visit)

    def name_visit(self, device, person):
        if own := [visit for visit, where in self.visits.items() if where is device]:
            device.engine.follow()
            if row := device.engine.history.find(self.dice.choice(own)):
                relabel(device.engine, person, row, Label(Verdict.KNOWN, person.id, None, None))

    def undo(self, device, _):
        latest = device.control.call("audit", newest_first=True, limit=6)["changes"]
        device.control.undo(self.dice.choice(latest)["change"] if latest else 1)

    def forget(self, device, person):
        self.forgotten.update(device.gallery.ids_of(person.id))
        device.ask(Forget(person=person.id))

    def unique(self, person):
        self.traces[person.id].add(text := f"#{self.dice.randbytes(8).hex()}")
        return text

    def kin(self):
        """Return for each id all those that have ever been said to be the same person."""
        same = {person: {person} for person in self.enrolled}
        for one, other in self.merges:
            same |= dict.fromkeys(same[one] | same[other], same[one] | same[other])
        return same


class Faults:
    def __init__(self, dice, database, links, new_device):
        self.dice, self.database, self.links, self.new_device = dice, database, links, new_device
        self.copies, self.exports, self.dumps, self.happened = {}, [], [], set()
        self.all = {
            self.talk: 10, self.catch_up: 4, self.cut: 2, self.lose_reply: 2, self.kill_bridge: 2,
            self.restart_daemon: 0.5, self.copy_gallery: 0.5, self.put_copy_back: 0.5,
            self.export: 0.7, self.take_in_export: 0.7, self.join_from_export: 0.3,
            self.dump_server: 0.3, self.restore_server: 0.3,
        }  # fmt: skip

    def talk(self, device):
        with self.reconnecting(device):
            device.step()

    def catch_up(self, device):
        with self.reconnecting(device):
            return device.sync()

    @contextmanager
    def reconnecting(self, device):
        try:
            yield
        except Halted:
            device.ask(FleetRejoin())
        except Unavailable:
            device.hang_up()

    def cut(self, device):
        self.links[device].bytes_left = self.dice.randrange(6000)

    def lose_reply(self, device):
        self.links[device].loses_reply_to = self.dice.choice([b"recognd.push", b"recognd.upload"])

    def kill_bridge(self, device):
        """It dies just before or just after one of its next requests to the daemon."""
        exchange, moments = device.control._exchange, iter(range(self.dice.randrange(1, 8), -1, -1))

        def mortal(*request):
            if not next(moments):
                raise Killed
            reply = exchange(*request)
            if not next(moments):
                raise Killed
            return reply

        with patch.object(device.control, "_exchange", mortal), suppress(Killed, RecogndError):
            while True:
                device.step()

    def restart_daemon(self, device):
        device.stop()
        device.start()

    def copy_gallery(self, device):
        self.copies[device] = shutil.copy(device.gallery.path, f"{device.settings.state_dir}.db")

    def put_copy_back(self, device):
        """Only once all is sent, since a disk that is lost takes unsent changes with it."""
        if device in self.copies and self.catch_up(device) and not self.dumps:
            device.stop()
            shutil.move(self.copies.pop(device), device.gallery.path)
            device.start()
            self.happened.add((device, "went back"))

    def export(self, device):
        self.exports.append(device.export())

    def take_in_export(self, device):
        if self.exports:
            device.take_in(self.dice.choice(self.exports))

    def join_from_export(self, _):
        if self.exports:
            newcomer = self.new_device(f"newcomer-{self.dice.randbytes(4).hex()}")
            newcomer.take_in(self.dice.choice(self.exports))
            self.catch_up(newcomer)

    def dump_server(self, _):
        self.dumps = [self.database.dump()]

    def restore_server(self, _):
        if self.dumps:
            self.database.restore(self.dumps.pop())


def state_of(device):
    return device.contents(), [*device.control.history()]


@pytest.mark.parametrize("seed", SEEDS)
def test_undoing_everything_gives_back_each_earlier_state(seed, tmp_path):
    dice, device = random.Random(seed), Device(tmp_path / "lone", None)
    users, states = Users(dice), []
    for _ in range(4):
        users.enroll(device, None)
        for person in device.gallery.everyone():
            users.visit(device, person)
    for _ in range(60):
        before, latest = state_of(device), [*device.control.audit()][-1]["change"]
        [change] = dice.choices([*users.changes], users.changes.values())
        is_killed = dice.random() < 0.1
        death = patch.object(Draft, "close", side_effect=Killed) if is_killed else nullcontext()
        with death, suppress(Killed):
            users.act(change, device)
        if is_killed or dice.random() < 0.1:  # or before the history has followed
            device.stop()
            device.start()
        device.engine.follow()
        if new := device.control.call("audit", after=str(latest))["changes"]:
            [entry] = new
            states.append((entry["change"], before))
        assert new or state_of(device) == before
    assert len(states) > 20
    for change, before in reversed(states):
        device.control.undo(change)
        assert state_of(device) == before


@pytest.mark.parametrize("seed", SEEDS)
def test_devices_end_equal_with_nothing_lost_and_nothing_brought_back(
    seed, cluster, database, new_device, request
):
    dice, links = random.Random(seed), {}
    for name in ("front", "back", "side"):
        options, link = database.grant(name), Link(cluster.port)
        request.addfinalizer(link.close)
        url = options.url.replace(f":{cluster.port}/", f":{link.port}/")
        links[new_device(name, msgspec.structs.replace(options, url=url)).sync()] = link
    devices, users, faults = list(links), Users(dice), Faults(dice, database, links, new_device)
    events = users.changes | {users.visit: 3, users.forget: 1} | faults.all
    real_time, seen_gone = time.time, defaultdict(set)
    for step in range(STEPS):
        number, [event] = dice.randrange(3), dice.choices([*events], events.values())
        device, is_outage = devices[number], 100 <= step < 140
        if is_outage:
            links[device].bytes_left = 0
        with patch("time.time", lambda skew=SKEWS[number]: real_time() + skew):
            event(device) if event in faults.all else users.act(event, device)
            device.engine.follow()
        if (device, "went back") in faults.happened:
            faults.happened.clear()
            seen_gone[device].clear()  # it cannot know until it has heard from the server
        with device.gallery.reading() as rows:
            seen_gone[device] |= {
                person for (person,) in rows.execute("SELECT person FROM departed")
            }
        assert not seen_gone[device] & {each.id for each in device.gallery.everyone()}
    assert sum(link.cuts for link in links.values())
    for device, link in links.items():
        link.bytes_left = link.loses_reply_to = None
        device.hang_up()
        faults.catch_up(device)
    settle(*devices)

    final = devices[0].contents()
    for device in [*devices, new_device("last").sync()]:
        assert device.contents() == final
    assert not any(Replica(device.gallery).backlog() for device in devices)

    gone = {person for person in users.enrolled if not devices[0].gallery.stored(person)}
    kin = users.kin()
    assert users.forgotten <= gone <= {each for person in users.forgotten for each in kin[person]}
    facts, copies = users.facts(devices[0]), {*users.copied}
    copy_keys = {photo_key(person, each) for person in kin for each in copies if type(each) is str}
    for (person, key), values in users.standing.items():
        value = facts.get((person, key), "")
        if person not in gone:  # copies go with a forgotten person, and a circle of merges is cut
            assert value in values or (not value and key in (*copy_keys, "merged_into"))

    places = [*devices, database]
    for person in gone:
        if kin[person] <= gone:  # or a merge has handed attributes on
            traces = users.traces[person] - copies
            assert not [each for each in traces for place in places if place.holds(each)]

    with Server(database.admin) as server:
        uploaded = {row.visit: row for row in server.history(FleetHistory(limit=1000)).visits}
    kept = [row for device in devices for row in device.control.history()]
    for row in kept:
        assert (uploaded[row["visit"]].name, row["person"] in gone) == (row["name"], False)
    assert not [row for row in uploaded.values() if row.person in gone]
