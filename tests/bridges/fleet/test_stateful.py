"""Three devices make random changes while everything between them fails.

Set RECOGND_FLEET_SEEDS to play more stories than the suite has time for.
"""

import os
import random
import shutil
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from unittest.mock import patch

import msgspec
import pytest

from recognd.bridges.fleet.server import Server
from recognd.gallery.replica import Replica
from recognd.protocol.errors import Unavailable
from recognd.protocol.fleet import FleetHistory
from recognd.protocol.people import Edit, Forget, Rename
from tests.bridges.fleet.devices import Link, new_photo, settle

SEEDS = range(int(os.environ.get("RECOGND_FLEET_SEEDS", 2)))
STEPS = 400
NAMES = ["Ann", "ann", "Bob", "Cat", "Dan", "Éva", "O'Neil", "李"]
SKEWS = [0, -400 * 86400, 3 * 86400]


class Killed(BaseException):
    pass


class Story:
    """Notes what users were told had happened, and knows nothing of how it is synchronised."""

    def __init__(self, dice, cluster, devices, links):
        self.dice, self.cluster, self.devices, self.links = dice, cluster, devices, links
        self.enrolled, self.forgotten, self.merges = set(), set(), []
        self.photos, self.copied = {}, set()
        self.values = defaultdict(set)
        """By person and field: those that nobody has knowingly replaced."""
        self.visits = {}
        self.seen_gone = defaultdict(set)
        self.backups, self.kills = {}, 0

    def play(self):
        weights = {
            self.enroll: 5, self.add_photo: 3, self.reject: 2, self.remove_photo: 2, self.rename: 3,
            self.edit: 4, self.merge: 1.5, self.forget: 1, self.visit: 3, self.talk: 10,
            self.catch_up: 2, self.cut: 2, self.lose_reply: 2, self.kill: 2,
            self.restart_daemon: 0.5, self.back_up: 0.5, self.restore: 0.5,
        }  # fmt: skip
        real_time = time.time
        for step in range(STEPS):
            number = self.dice.randrange(3)
            device, [event] = self.devices[number], self.dice.choices([*weights], weights.values())
            if step % 200 == 100:
                self.cluster.stop()
            if step % 200 == 130:
                self.cluster.start()
            people = device.gallery.people()
            person = self.dice.choice(people)[0] if people else None
            with patch("time.time", lambda skew=SKEWS[number]: real_time() + skew):
                (event if person else self.enroll)(device, person)
            present = {each.id for each in device.gallery.everyone()}
            assert not present & self.seen_gone[device], "someone has been resurrected"

    def enroll(self, device, _):
        name = self.dice.choice(NAMES)
        person = device.gallery.find(name)
        if not person:
            new_id = self.dice.randbytes(16).hex()
            person = device.enroll(name, photo := new_photo(self.dice), new_id=new_id)
            self.enrolled.add(person.id)
            self.photos[photo.digest] = person.id, photo
            self.values[person.id, "name"].add(name)

    def add_photo(self, device, person, impostor=False):
        device.enroll(person.name, photo := new_photo(self.dice, impostor))
        self.photos[photo.digest] = person.id, photo

    def reject(self, device, person):
        """The impostor is a stranger, or is enrolled from the same picture as someone else."""
        gallery, other = device.gallery, self.dice.choice(device.gallery.people())[0]
        own = [photo for photo, impostor, _ in gallery.photos(other) if not impostor]
        if other == person or not own:
            return self.add_photo(device, person, impostor=True)
        copy = replace(gallery.photo(own[0])[1], impostor=True)
        if copy.digest not in gallery.digests(person):
            device.enroll(person.name, copy)
            self.copied.add(copy.digest)  # after a merge, either claim on it may stand

    def remove_photo(self, device, person):
        if photos := device.gallery.photos(person):
            photo = self.dice.choice(photos)[0]
            digest = device.gallery.photo(photo)[1].digest
            if digest not in self.copied:
                self.photos[digest] = None, self.photos[digest][1]
            device.gallery.remove_photos([photo])

    def rename(self, device, person):
        name = self.dice.choice([*NAMES, self.unique(), self.unique()])
        if not device.gallery.find(name):
            device.control.ask(Rename(new=name, person=person.id))
            self.write(person, "name", person.name if person.name.startswith("#") else None, name)

    def edit(self, device, person):
        field, value = self.dice.choice(
            [
                ("external_id", self.unique()),
                ("groups", (self.unique(),)),
                ("valid_until", date(2100, 1, 1) + timedelta(self.dice.randrange(10**6))),
            ]
        )
        old = getattr(device.gallery.attributes(person), field)
        device.control.ask(Edit(person.id, **{field: value}))
        self.write(person, field, old, value)

    def merge(self, device, person):
        target = self.dice.choice(device.gallery.people())[0]
        if target != person:
            device.merge(person, target)
            self.merges.append((person.id, target.id))

    def forget(self, device, person):
        device.control.ask(Forget(person=person.id))
        self.forgotten.add(person.id)
        self.seen_gone[device].add(person.id)

    def visit(self, device, person):
        self.visits[device.name, device.visit(person)] = person.id

    def talk(self, device, _):
        with suppress(Unavailable):
            device.step()

    def catch_up(self, device, _):
        try:
            device.sync()
        except Unavailable:
            device.hang_up()

    def cut(self, device, _):
        self.links[device].bytes_left = self.dice.randrange(6000)

    def lose_reply(self, device, _):
        self.links[device].loses_reply_to = self.dice.choice([b"recognd.push", b"recognd.upload"])

    def kill(self, device, _):
        """The bridge dies just before or just after one of its next requests to the daemon."""
        exchange, moments = device.control._exchange, iter(range(self.dice.randrange(1, 8), -1, -1))

        def mortal(*request):
            if not next(moments):
                raise Killed
            reply = exchange(*request)
            if not next(moments):
                raise Killed
            return reply

        with patch.object(device.control, "_exchange", mortal), suppress(Unavailable):
            try:
                while True:
                    device.step()
            except Killed:
                self.kills += 1

    def restart_daemon(self, device, _):
        device.stop()
        device.start()

    def back_up(self, device, _):
        self.backups[device] = shutil.copy(device.gallery.path, f"{device.settings.state_dir}.db")

    def restore(self, device, _):
        """Only once all is sent, since a disk that is lost takes unsent changes with it."""
        self.catch_up(device, None)
        if device in self.backups and not Replica(device.gallery).backlog():
            device.stop()
            shutil.move(self.backups.pop(device), device.gallery.path)
            device.start()
            self.seen_gone[device].clear()  # it cannot know until it has heard from the server

    def unique(self):
        return f"#{self.dice.randbytes(8).hex()}"

    def write(self, person, field, old, new):
        self.values[person.id, field].discard(old)
        self.values[person.id, field].add(new)

    def humans(self):
        """Return for each id all the ids that have been said to be the same person."""
        same = {person: {person} for person in self.enrolled}
        for one, other in self.merges:
            same |= dict.fromkeys(same[one] | same[other], same[one] | same[other])
        return same


@pytest.mark.parametrize("seed", SEEDS)
def test_devices_end_equal_with_nothing_lost_and_nobody_resurrected(
    seed, cluster, database, new_device, request
):
    links = {}
    for name in ("front", "back", "side"):
        options, link = database.grant(name), Link(cluster.port)
        request.addfinalizer(link.close)
        url = options.url.replace(f":{cluster.port}/", f":{link.port}/")
        links[new_device(name, msgspec.structs.replace(options, url=url)).sync()] = link
    devices = list(links)
    story = Story(random.Random(seed), cluster, devices, links)
    try:
        story.play()
    finally:
        cluster.stop()
        cluster.start()
    for device, link in links.items():
        link.bytes_left = link.loses_reply_to = None
        device.hang_up()
    settle(*devices)
    assert story.kills and sum(link.cuts for link in links.values())

    final = devices[0].contents()
    for device in [*devices, new_device("newcomer").sync()]:
        assert device.contents() == final
    assert not any(Replica(device.gallery).backlog() for device in devices)

    survivor = {}
    for person, ids in story.humans().items():
        assert len(ids & final.keys()) == (0 if ids & story.forgotten else 1)
        survivor[person] = next(iter(ids & final.keys()), None)

    for digest, (person, photo) in story.photos.items():
        holders = {
            who: photos[digest][0] for who, (*_, photos) in final.items() if digest in photos
        }
        if digest not in story.copied:
            owner = survivor.get(person)
            assert holders == ({owner: photo} if owner else {})
        if not holders:
            assert not any(place.holds(photo.jpeg[-40:]) for place in devices)

    for (person, field), values in story.values.items():
        if person in final:
            name, attributes, _ = final[person]
            assert (
                name.split(" (")[0] if field == "name" else getattr(attributes, field)
            ) in values
        elif not survivor[person]:
            texts = [value for value in values if str(value).startswith("#")]
            assert not any(place.holds(text) for text in texts for place in [*devices, database])

    with Server(database.admin) as server:
        uploaded = server.history(FleetHistory(limit=1000)).visits
    expected = [(*key, survivor[who]) for key, who in story.visits.items() if survivor[who]]
    assert sorted((row.device, row.visit, row.person) for row in uploaded) == sorted(expected)
