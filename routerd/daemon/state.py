"""What the daemon holds."""

import asyncio
import logging
import time

from routerd import config
from routerd.code.repositories import Repositories
from routerd.config import Config
from routerd.daemon.sessions import Sessions
from routerd.errors import UserError
from routerd.home import Home
from routerd.learning.learner import Learner
from routerd.ledger.ledger import Ledger
from routerd.routing.account import Account
from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.router import Router

log = logging.getLogger(__name__)


class State:
    def __init__(self, home: Home, settings: Config) -> None:
        self.home = home
        self.started_at = time.time()
        self.config = settings
        self.config_problem = ""  # why the file on disk is not the configuration in force
        self.dashboard_url: str | None = None
        self.router = Router(settings.routing, Catalog.load(settings.models), Assessor.load())
        self.list_prices = Catalog.load()
        self.ledger = Ledger(home, settings.ledger, self.catalog)
        self.learner = Learner(self.ledger)
        self.repositories = Repositories(home.cache, settings.code)
        self.sessions = Sessions(home)
        self._config_seen = self._config_stamp()

    @property
    def catalog(self) -> Catalog:
        return self.router.catalog

    @property
    def account(self) -> Account:
        return self.sessions.account

    def reload(self) -> None:
        """Take up the configuration file if it has changed. A bad edit leaves the last good one in force."""
        if (stamp := self._config_stamp()) == self._config_seen:
            return
        self._config_seen = stamp
        try:
            settings = config.load(self.home)
        except (UserError, OSError) as error:
            self.config_problem = f"{error} The last good configuration is still in force."
            log.warning("%s", self.config_problem)
            return
        self.config, self.config_problem = settings, ""
        self.router = Router(settings.routing, Catalog.load(settings.models), self.router.assessor)
        self.ledger.configure(settings.ledger, self.catalog)
        self.repositories.configure(settings.code)
        log.info("configuration reloaded")

    async def close(self) -> None:
        await self.sessions.close()
        await self.repositories.close()
        await asyncio.to_thread(self.ledger.close)

    def _config_stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self.home.config.stat()
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns, status.st_size
