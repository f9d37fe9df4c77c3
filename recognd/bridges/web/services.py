"""What the routes share."""

from recognd.bridges.web.access import Access
from recognd.bridges.web.activity import Activity
from recognd.bridges.web.bodies import Bodies
from recognd.bridges.web.daemon import Daemon, Lane, Room
from recognd.bridges.web.feed import Feed
from recognd.bridges.web.login import Login
from recognd.bridges.web.session import Sessions
from recognd.bridges.web.tokens import Tokens
from recognd.client import Control
from recognd.settings import Settings

MAX_STREAMS = 100


class Services:
    def __init__(self, settings: Settings, login: Login, tokens: Tokens) -> None:
        self.sessions = Sessions(login)
        self.access = Access(self.sessions, tokens)
        self.web = settings.web
        self.bodies = Bodies()
        self.daemon = Daemon(Control(settings.runtime_dir))
        self.feed = Feed(settings.runtime_dir)
        self.activity = Activity(self.daemon.control)
        self.fleet, self.database = settings.fleet, Lane(2, 32)
        """A lane of its own, so that a database that is down holds up nothing else."""
        self.streams = Room(MAX_STREAMS)
