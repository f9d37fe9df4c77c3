"""What the routes share."""

from pathlib import Path

from recognd.bridges.web.access import Access
from recognd.bridges.web.activity import Activity
from recognd.bridges.web.bodies import Bodies
from recognd.bridges.web.daemon import Daemon, Room
from recognd.bridges.web.feed import Feed
from recognd.bridges.web.login import Login
from recognd.bridges.web.session import Sessions
from recognd.bridges.web.tokens import Tokens
from recognd.client import Control

MAX_STREAMS = 100


class Services:
    def __init__(self, runtime_dir: Path, login: Login, tokens: Tokens) -> None:
        self.sessions = Sessions(login)
        self.access = Access(self.sessions, tokens)
        self.bodies = Bodies()
        self.daemon = Daemon(Control(runtime_dir))
        self.feed = Feed(runtime_dir)
        self.activity = Activity(self.daemon.control)
        self.streams = Room(MAX_STREAMS)
