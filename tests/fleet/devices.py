"""Devices with no camera and no models: a real gallery, history, engine and bridge in-process."""

import random
import socket
import subprocess
import threading
import time
import uuid
from contextlib import closing, suppress
from select import select

import cv2
import numpy as np
import psycopg
from msgspec.structs import asdict

from recognd.cli.offline import OfflineControl
from recognd.fleet import roles
from recognd.fleet.identity import identity_of
from recognd.fleet.server import Server
from recognd.fleet.sync import Sync
from recognd.gallery.archive import (
    add_missing,
    check_revival,
    export_gallery,
    open_archive,
    restore_requests,
    was_removed,
)
from recognd.gallery.store import Photo
from recognd.protocol.errors import RecogndError
from recognd.protocol.events import Verdict
from recognd.protocol.history import PastVisit
from recognd.protocol.person import Person
from recognd.settings import Fleet, Retention, Settings

GEOMETRY = [8.0, 8.0, 16.0, 16.0, 12.0, 13.0, 20.0, 13.0, 16.0, 16.5, 13.0, 20.0, 19.0, 20.0]
PASSWORD = "open sesame"


def new_photo(dice=random, impostor=False):
    pixels = np.frombuffer(dice.randbytes(32 * 32), np.uint8).reshape(32, 32)
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 30])[1].tobytes()
    return Photo(dice.randbytes(16).hex(), jpeg, GEOMETRY, impostor)


class Database:
    def __init__(self, cluster):
        self.cluster, self.name = cluster, f"fleet_{uuid.uuid4().hex}"
        self.admin = Fleet(url=cluster.admin_url(self.name))
        self._manage(f"CREATE DATABASE {self.name}")

    def query(self, statement, *values):
        with psycopg.connect(self.admin.url, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def grant(self, role, read_only=False):
        for statement in roles.grant(role, PASSWORD, read_only=read_only):
            self.query(statement)
        return Fleet(url=self.cluster.url(role, self.name), password=PASSWORD)

    def holds(self, piece):
        """Whether any row of any table has this text, or these bytes."""
        piece = piece.hex() if isinstance(piece, bytes) else piece
        tables = self.query("SELECT tablename FROM pg_tables WHERE schemaname = 'recognd'")
        rows = " UNION ALL ".join(f"SELECT t::text FROM recognd.{table} t" for (table,) in tables)
        return any(piece in row for (row,) in self.query(rows))

    def dump(self):
        return self._run("pg_dump", "--format=custom")

    def restore(self, dump):
        self.query("DROP SCHEMA recognd CASCADE")
        self._run("pg_restore", "--single-transaction", input=dump)

    def _run(self, program, *arguments, input=None):
        command = [self.cluster.programs / program, "-d", self.admin.url, *arguments]
        return subprocess.run(command, input=input, stdout=subprocess.PIPE, check=True).stdout

    def _manage(self, statement):
        with psycopg.connect(self.cluster.admin_url(), autocommit=True) as connection:
            connection.execute(statement)


class Device:
    def __init__(self, folder, options, **retention):
        self.name, self.options = folder.name, options
        self.settings = Settings(
            state_dir=folder,
            runtime_dir=folder,
            models_dir=folder,
            device=folder.name,
            history=Retention(**retention),
            fleet=options or Fleet(),
        )
        self.server = None
        self.start()

    def start(self):
        self.control = OfflineControl(self.settings)
        self.engine, self.gallery = self.control.engine, self.control.engine.gallery
        self.gallery._database.execute("PRAGMA synchronous = OFF")

    def stop(self):
        """Stop the daemon. The bridge stays connected to the server."""
        self.control.close()

    def ask(self, request):
        return self.control.ask(request)

    def hang_up(self):
        if self.server:
            self.server.close()
        self.server = None

    def step(self):
        try:
            if not self.server:
                self.server = Server(self.options)
                self.bridge = Sync(self, self.server, identity_of(self.settings))
            return self.bridge.step()
        except BaseException:
            self.hang_up()
            raise

    def sync(self):
        if self.server:
            self.server.run("SELECT")  # so that notifications which are under way have come
        for _ in range(1000):
            if not self.step():
                return self
        raise AssertionError("the bridge never comes to rest")

    def enroll(self, name, *photos, new_id=None):
        person = self.gallery.find(name) or Person(new_id or uuid.uuid4().hex, name)
        return self.add(person, *photos)

    def add(self, person, *photos):
        self.gallery.add(person, [(photo, {}) for photo in photos or [new_photo()]])
        return person

    def export(self):
        export_gallery(self.gallery.path, path := self.settings.state_dir.parent / uuid.uuid4().hex)
        return path

    def take_in(self, export):
        """As `import` does, for photos that no model is to look at."""
        with closing(open_archive(export)) as archive:
            for person in (i for each in archive.everyone() for i in archive.ids_of(each.id)):
                for request in restore_requests(archive, person, print):
                    with suppress(RecogndError):
                        check_revival(self.gallery, request)
                        photos = [Photo(**asdict(each)) for each in request.photos]
                        new = [p for p in photos if not was_removed(self.gallery, request, p)]
                        add_missing(self.gallery, request, [(photo, {}) for photo in new])

    def merge(self, source, target):
        return self.gallery.merge(source, target)

    def visit(self, person=None, camera="door", start=None, visitor=None, visit=None):
        verdict = Verdict.KNOWN if person else Verdict.STRANGER
        visit, start = visit or uuid.uuid4().hex[:12], start or time.time()
        row = PastVisit(visit, camera, verdict, None, person and person.id, start, 1.5, visitor)
        self.engine.history.record(row)
        return visit

    def names(self):
        return sorted(person.name for person in self.gallery.everyone())

    def contents(self):
        gallery = self.gallery

        def photos(person):
            stored = ((gallery.photo(photo), at) for photo, _, at in gallery.photos(person))
            return sorted((each.digest, each.impostor, at, each.jpeg) for each, at in stored)

        return {p.id: (p.name, gallery.attributes(p), photos(p)) for p in gallery.everyone()}

    def holds(self, piece):
        piece = piece.encode() if isinstance(piece, str) else piece
        files = (path for path in self.settings.state_dir.rglob("*") if path.is_file())
        return any(piece in path.read_bytes() for path in files)


def settle(*devices):
    """Sync until all that each had to say has reached the others, and its echoes too."""
    for _ in range(3):
        for device in devices:
            device.sync()


class Link:
    """A wire on loopback to our own server, which can break after some more bytes."""

    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.bytes_left, self.loses_reply_to, self.cuts = None, None, 0
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                threading.Thread(target=self._carry, args=[near], daemon=True).start()

    def _carry(self, near):
        with suppress(OSError), near, socket.create_connection(self._target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            is_doomed = False
            while data := (source := select([near, far], [], [])[0][0]).recv(65536):
                is_doomed |= bool(self.loses_reply_to and self.loses_reply_to in data)
                passing = b"" if is_doomed and source is far else data[: self.bytes_left]
                (far if source is near else near).sendall(passing)
                if passing != data:
                    self.bytes_left, self.loses_reply_to, self.cuts = None, None, self.cuts + 1
                    return
                if self.bytes_left is not None:
                    self.bytes_left -= len(data)
