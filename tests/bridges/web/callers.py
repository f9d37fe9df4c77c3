"""Programs that use the HTTP API."""

import json

import requests

from recognd.access.tokens import Scope, Tokens
from tests.support import PATIENCE


class Caller(requests.Session):
    def __init__(self, home, name, scopes=tuple(Scope)):
        super().__init__()
        self.trust_env = False
        self.origin = home.console.origin
        self.use(Tokens(home.state_dir).issue(name, scopes))

    def use(self, token):
        self.token = token
        self.headers.update({"Authorization": f"Bearer {token}", "x-api-key": token})

    def request(self, method, url, **options):
        return super().request(method, self.origin + url, timeout=PATIENCE, **options)

    def ok(self, method, path, **options):
        reply = self.request(method, path, **options)
        assert reply.ok, reply.text
        return reply.json()

    def refusal(self, method, path, **options):
        reply = self.request(method, path, **options)
        return reply.status_code, reply.json()["code"]


def events_in(reply):
    """Yield the id and the data of each server-sent event."""
    for line in reply.iter_lines(chunk_size=None, delimiter=b"\n\n"):
        fields = dict(each.split(": ", 1) for each in line.decode().splitlines() if ": " in each)
        if "data" in fields:
            data = json.loads(fields["data"])
            assert fields["event"] == data["type"]
            yield fields["id"], data
