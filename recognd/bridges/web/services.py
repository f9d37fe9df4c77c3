"""What the routes share."""

from asyncio import Task
from pathlib import Path

from recognd.access.login import Login
from recognd.access.tokens import Tokens
from recognd.bridges.web.access import Access
from recognd.bridges.web.bodies import Bodies
from recognd.bridges.web.daemon import CallersControl, Daemon, Lane, Room
from recognd.bridges.web.feed import Feed
from recognd.bridges.web.session import Sessions
from recognd.protocol.visits import VisitList
from recognd.settings import Fleet, Settings
from recognd.settings.file import load_settings

MAX_STREAMS = 100


class Services:
    def __init__(
        self, config: Path | None, settings: Settings, login: Login, tokens: Tokens
    ) -> None:
        self._config = config
        self.recent_visits: Task[VisitList] | None = None
        """The one request for them that is under way, however many pages ask."""
        self.sessions = Sessions(login)
        self.access = Access(self.sessions, tokens)
        self.settings, self.web = settings, settings.web
        self.bodies = Bodies()
        self.daemon = Daemon(CallersControl(settings.runtime_dir))
        self.feed = Feed(settings.runtime_dir)
        self.database = Lane(2, 32)
        """A lane of its own, so that a database that is down holds up nothing else."""
        self.files = Lane(1, 4)
        """For backups and the like, which read or write the state's files themselves."""
        self.streams, self.large_uploads = Room(MAX_STREAMS), Room(1)

    def fleet(self) -> Fleet:
        """Read afresh, since a device may join one while the console runs."""
        return load_settings(self._config).fleet
