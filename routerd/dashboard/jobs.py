"""What the child process does for the pages. It only reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, select

from routerd.config import Config
from routerd.home import Home
from routerd.learning import calibration
from routerd.ledger.database import Database
from routerd.ledger.ledger import Ledger
from routerd.ledger.prompts import prompt_of, prompts_of
from routerd.ledger.redaction import redact
from routerd.ledger.stats import Scope
from routerd.ledger.tables import prompts
from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.router import Router
from routerd.tuning import proposals

OPENING_CHARACTERS = 600  # of each prompt in a transcript, which the daemon holds in memory and searches

_assessor = cache(Assessor.load)
_databases: dict[Path, Database] = {}


class _Reader(Ledger):
    """The ledger without its spool and its writer, which are the daemon's."""

    def __init__(self, home: Home, catalog: Catalog) -> None:
        self.home, self.catalog, self.revision = home, catalog, 0

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _reading(self.home) as connection:
            yield connection


def study(ledger: Ledger, router: Router, scope: Scope) -> tuple[proposals.Review, calibration.Calibration]:
    return proposals.review(ledger, router, scope), calibration.calibrate(ledger, scope.repository, scope.since)


def study_apart(home: Home, config: Config, scope: Scope) -> tuple[proposals.Review, calibration.Calibration]:
    ledger = _Reader(home, Catalog.load(config.models))
    return study(ledger, Router(config.routing, ledger.catalog, _assessor()), scope)


def openings(home: Home, session: str) -> dict[str, str]:
    with _reading(home) as connection:
        found = prompts_of(connection, session)
        # A stored prompt is not copied, so that it is gone from the pages as soon as it is purged.
        stored = set(connection.scalars(select(prompts.c.turn).where(prompts.c.turn.in_(found))))
    return {
        turn: redact(text[: 2 * OPENING_CHARACTERS])[:OPENING_CHARACTERS]
        for turn, text in found.items()
        if turn not in stored
    }


def prompt(home: Home, turn: str) -> str:
    with _reading(home) as connection:
        return redact(prompt_of(connection, turn) or "")


@contextmanager
def _reading(home: Home) -> Iterator[Connection]:
    """Opening the database costs more than reading a short transcript, so it stays open."""
    if not (database := _databases.get(home.ledger)) or database.is_gone():
        database = _databases[home.ledger] = Database(home)
    with database.reading() as connection:
        yield connection
