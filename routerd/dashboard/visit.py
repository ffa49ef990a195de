"""One look at a page: what was asked for, and the daemon as it then stood."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from typing import Any
from urllib.parse import urlencode

from routerd.daemon.conversation import Conversation
from routerd.daemon.state import State
from routerd.dashboard.slow import Job, Slow
from routerd.errors import UserError
from routerd.ledger.costs import short_route
from routerd.ledger.stats import MAX_DAYS, Scope
from routerd.routing.route import Route

PATIENCE_SECONDS = 0.06  # from the start of a visit, for slow work to finish
KEPT_SESSIONS, KEPT_STUDIES = 400, 8
MAX_PAGE = 10**6

Context = dict[str, Any]


class MissingError(UserError):
    """The address names something that does not exist."""


class Background:
    def __init__(self) -> None:
        self.transcripts = Slow(KEPT_SESSIONS)
        self.studies = Slow(KEPT_STUDIES)

    def close(self) -> None:
        self.transcripts.close()
        self.studies.close()


class Visit:
    def __init__(
        self,
        state: State,
        background: Background,
        query: Mapping[str, str],
        live: Sequence[Conversation] = (),  # listed on the event loop, which owns them
        *,
        patience: float = PATIENCE_SECONDS,
        shows_prompts: bool = True,
    ) -> None:
        self.state, self.background, self.query, self.shows_prompts = state, background, query, shows_prompts
        self.scope = Scope(self._number("days", MAX_DAYS), query.get("repository") or None)
        self.page = self._number("page", MAX_PAGE) or 1
        self.live = {conversation.id: conversation for conversation in live}
        self.now = time.time()
        self.pending = False  # something on the page is still being worked out
        self._deadline = time.monotonic() + patience

    def result(self, job: Job) -> Any:
        """A job's result if it comes in time, or else the one before it, or None."""
        self.pending |= job.outdated
        if job.future.done() or wait([job.future], max(self._deadline - time.monotonic(), 0)).done:
            return job.future.result()
        self.pending = True
        return job.earlier

    def url(self, path: str, /, **changes: object) -> str:
        """A link that keeps the period and the repository."""
        query = {"days": self.scope.days, "repository": self.scope.repository} | changes
        given = {name: value for name, value in query.items() if value}
        return f"{path}?{urlencode(given)}" if given else path

    def varied(self, path: str, /, **changes: object) -> str:
        """A link that keeps all of this visit's filters, and goes back to the first page."""
        return self.url(path, **{**self.query, "page": None, **changes})

    def short(self, route: Route) -> Route:
        return short_route(self.state.catalog, route)

    def _number(self, name: str, most: int) -> int | None:
        if not (text := self.query.get(name)):
            return None
        if not (text.isdecimal() and len(text) <= len(str(most)) and 1 <= int(text) <= most):
            raise UserError(f"`{name}` must be a whole number from 1 to {most:,}. Correct the address.")
        return int(text)
