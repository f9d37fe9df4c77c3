"""A running console, and an HTTP client that behaves as its page does."""

import json
import re
from collections import namedtuple
from http.client import HTTPConnection
from urllib.parse import urlencode

from tests.support import program, wait_for

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Reply(namedtuple("Reply", "status headers body")):
    @property
    def json(self):
        return json.loads(self.body)


class Console:
    def __init__(self, home, port=0):
        self.process = home.spawn("web", "--port", port)

        def printed():
            assert self.process.poll() is None, self.process.log.read_text()
            return re.search(r"(http://\S+:(\d+))/#token=(\S+)\n", self.process.log.read_text())

        link = wait_for(printed)
        self.link, self.origin, self.token = link[0].strip(), link[1], link[3]
        self.port = int(link[2])
        self.credentials = {}

    def send(self, method, path, body=None, headers=None, **query):
        """A header whose value is None is left out."""
        headers = {"Origin": self.origin} | self.credentials | (headers or {})
        headers = {key: value for key, value in headers.items() if value is not None}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, f"{path}?{urlencode(query)}", body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def sign_in(self, token=None):
        reply = self.send("POST", "/sign-in", json.dumps({"token": token or self.token}))
        if reply.status == 200:
            cookie = reply.headers["set-cookie"].split(";")[0]
            self.credentials = {"Cookie": cookie, "X-Recognd-Proof": reply.json["proof"]}
        return reply


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=program("chromium"), args=CHROMIUM_FLAGS)


def go(page, link):
    page.get_by_role("navigation").get_by_role("link", name=link).click()


def dialog_button(page, name):
    return page.get_by_role("dialog").get_by_role("button", name=name, exact=True)
