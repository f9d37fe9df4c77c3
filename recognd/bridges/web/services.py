"""What the routes share."""

from recognd.access.login import Login
from recognd.access.tokens import Tokens
from recognd.bridges.web.access import Access
from recognd.bridges.web.bodies import Bodies
from recognd.bridges.web.daemon import CallersControl, Daemon, Lane, Room
from recognd.bridges.web.feed import Feed
from recognd.bridges.web.session import Sessions
from recognd.settings import Settings

MAX_STREAMS = 100


class Services:
    def __init__(self, settings: Settings, login: Login, tokens: Tokens) -> None:
        self.sessions = Sessions(login)
        self.access = Access(self.sessions, tokens)
        self.settings, self.web = settings, settings.web
        self.bodies = Bodies()
        self.daemon = Daemon(CallersControl(settings.runtime_dir))
        self.feed = Feed(settings.runtime_dir)
        self.fleet, self.database = settings.fleet, Lane(2, 32)
        """A lane of its own, so that a database that is down holds up nothing else."""
        self.files = Lane(1, 4)
        """For backups and the like, which read or write the state's files themselves."""
        self.streams, self.restores = Room(MAX_STREAMS), Room(1)
