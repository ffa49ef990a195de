"""What the user's own outcomes have taught, held in memory for each repository."""

import asyncio
import logging
import threading
import time
from typing import TYPE_CHECKING

from routerd.errors import UserError
from routerd.learning import shifts, sizes
from routerd.learning.observations import DAY, Forecast, Observation, observe
from routerd.learning.shifts import Lesson
from routerd.ledger import marks
from routerd.ledger.ledger import Ledger
from routerd.routing.experience import Experience

if TYPE_CHECKING:
    from sqlalchemy import Connection

WINDOW_DAYS = 180
MAX_TURNS = 3000  # the latest of a repository, so the work does not grow with the ledger
MAX_TEAM_TURNS = 1500
MAX_REPOSITORIES = 8
SETTLE_SECONDS = 0.3  # a refresh starts once the decision that asked for it is out, and its evidence is in
FLUSH_SECONDS = 1.0
RESET = "learning.reset:"  # a mark for each repository, and one with no name for them all

NOTHING = Experience()
log = logging.getLogger(__name__)

_TEAM = """
    SELECT id, at, 'team', area, kind, too_weak, outcome, evidence FROM team_turns
    WHERE repository = ? AND at >= ? ORDER BY at DESC LIMIT ?
"""


class _Memory:
    def __init__(self) -> None:
        self.experience = NOTHING
        self.revision = -1
        self.waiting = False
        self.forecasts: dict[str, Forecast] = {}


class Learner:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._memories: dict[str, _Memory] = {}  # least recently used first
        self._working = threading.Lock()

    def experience(self, repository: str) -> Experience:
        """What is known now, at once. If the ledger has moved on, the next answer will have caught up."""
        if not self._ledger.settings.learning:
            return NOTHING
        memory = self._memory(repository)
        if memory.revision != self._ledger.revision and not memory.waiting:
            self.catch_up(repository, SETTLE_SECONDS if memory.revision >= 0 else 0)
        return memory.experience

    def catch_up(self, repository: str, delay: float = 0) -> None:
        """Learn from all that was appended so far, in the background."""
        if self._ledger.settings.learning:
            memory = self._memory(repository)
            memory.waiting = True
            timer = threading.Timer(delay, self._refresh, (repository, memory))
            timer.daemon = True
            timer.start()

    async def fresh(self, repository: str) -> Experience:
        """With all that was appended so far. If the ledger cannot be read, what was last known."""
        if not self._ledger.settings.learning:
            return NOTHING
        memory = self._memory(repository)
        await asyncio.to_thread(self._refresh, repository, memory)
        return memory.experience

    async def reset(self, repository: str | None) -> None:
        """Learn afresh from now on, in one repository or in all. The turns themselves stay in the ledger."""

        def mark() -> None:
            with self._working, self._ledger.writing() as connection:
                marks.write(connection, RESET + (repository or ""), repr(time.time()))
                connection.exec_driver_sql(
                    "DELETE FROM team_turns WHERE repository = coalesce(?, repository)", (repository,)
                )

        await asyncio.to_thread(mark)
        self.forget(repository)

    def forget(self, repository: str | None = None) -> None:
        """Drop what is held in memory, so that not even the next decision rests on it."""
        self._memories = {name: memory for name, memory in self._memories.items() if repository not in (None, name)}

    def _memory(self, repository: str) -> _Memory:
        memory = self._memories.pop(repository, _Memory())
        self._memories[repository] = memory
        if len(self._memories) > MAX_REPOSITORIES:
            del self._memories[next(iter(self._memories))]
        return memory

    def _refresh(self, repository: str, memory: _Memory) -> None:
        self._ledger.flush(FLUSH_SECONDS)
        with self._working:
            memory.waiting = False
            revision = self._ledger.revision
            if revision == memory.revision:
                return
            try:
                memory.experience = self._study(repository, memory.forecasts)
            except UserError:
                return  # the ledger reports its own trouble
            except Exception:
                log.exception("Could not learn from the turns in %s", repository)
            memory.revision = revision

    def _study(self, repository: str, forecasts: dict[str, Forecast]) -> Experience:
        now, catalog = time.time(), self._ledger.catalog
        with self._ledger.reading() as connection:
            since = learns_from(connection, repository, now)
            own = observe(connection, catalog, repository, since, MAX_TURNS, known=forecasts)
            team = connection.exec_driver_sql(_TEAM, (repository, now - WINDOW_DAYS * DAY, MAX_TEAM_TURNS)).all()
            measured = sizes.measure(connection, catalog, repository, since)
        learned = shifts.learn([*map(lesson_of, own), *map(Lesson._make, team)], now)
        return Experience(learned.repository, learned.areas, learned.kinds, measured)


def lesson_of(turn: Observation) -> Lesson:
    return Lesson(turn.id, turn.at, turn.voice, turn.area, turn.kind, turn.too_weak, turn.outcome, turn.evidence)


def learns_from(connection: "Connection", repository: str, now: float) -> float:
    """The time of the oldest turn that still counts here."""
    resets = marks.read(connection, RESET)
    return max(now - WINDOW_DAYS * DAY, *(float(resets.get(name, 0)) for name in ("", repository)))
