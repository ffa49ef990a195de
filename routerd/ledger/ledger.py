"""The ledger as the daemon holds it.

`append` writes to the spool and returns. One thread moves the spool into SQLite and brings the summaries up to date.
Whatever is wrong with the database, records wait in the spool and `problem` says why.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from routerd.errors import UserError
from routerd.home import Home
from routerd.ledger.records import Record, TurnStarted
from routerd.ledger.redaction import redact
from routerd.ledger.settings import LedgerSettings
from routerd.ledger.spool import Spool
from routerd.routing.catalog import Catalog

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from routerd.ledger.database import Database

GATHER_SECONDS = 0.25  # records that arrive within this time share a transaction
RETRY_SECONDS = 2.0
FLUSH_SECONDS = 10.0
EXPIRY_SLACK_SECONDS = 3600  # so that prompts expire in batches
BATCH_BYTES = 256 << 10

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, home: Home, settings: LedgerSettings, catalog: Catalog) -> None:
        self.home, self.settings, self.catalog = home, settings, catalog
        self.revision = 0  # rises whenever what a query would return may have changed
        self._spool = Spool(home.ledger.with_suffix(".spool"))
        self._committed = 0  # the spool's offset
        self._database: Database | None = None
        self._unsaved = self._trouble = self._lost = ""
        self._changed = threading.Condition()
        self._asked, self._done = 1, 0  # passes of the writer
        self._hurry = self._closing = False
        self._thread = threading.Thread(target=self._run, name="ledger", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str:
        """What is wrong and what to do about it, or "" if nothing is."""
        return self._unsaved or self._trouble or self._lost

    def append(self, record: Record) -> bool:
        """Never waits for SQLite and never raises. True means that the record outlives this process."""
        if isinstance(record, TurnStarted) and record.prompt is not None:
            record = replace(record, prompt=redact(record.prompt) if self.settings.store_prompts else None)
        try:
            self._spool.append(record)
        except OSError as error:
            if not self._unsaved:
                log.error("Could not save a record: %s", error)
            self._unsaved = f"records cannot be saved in {self.home.data}: {error}. Free some disk space there."
            return False
        self._unsaved = ""
        self._ask()
        return True

    def configure(self, settings: LedgerSettings, catalog: Catalog) -> None:
        """Take a new configuration. If prices changed, history is priced again in the background."""
        self.settings, self.catalog = settings, catalog
        self._ask()

    def flush(self, timeout: float = FLUSH_SECONDS) -> bool:
        """Wait until queries see all that was appended. False if they may not."""
        with self._changed:
            wanted = self._ask(hurry=True)
            return self._changed.wait_for(lambda: self._done >= wanted, timeout) and not self._trouble

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._ask(hurry=True)
        self._thread.join(FLUSH_SECONDS)

    def pending(self) -> list[Record]:
        """Records that queries may not see yet. Call it before querying, so that none falls between the two."""
        return self._spool.read(0)[0]

    @contextmanager
    def reading(self) -> "Iterator[Connection]":
        """A connection for queries. Use it in a thread, after `flush` if the last moment's records matter."""
        with self._opened() as database, database.reading() as connection:
            yield connection

    @contextmanager
    def writing(self) -> "Iterator[Connection]":
        """A transaction, for what is not a record. Use it in a thread."""
        with self._opened() as database, database.writing() as connection:
            yield connection
        self.revision += 1

    def compact(self) -> None:
        """Leave nothing that was deleted in the database's free pages or its write-ahead log."""
        with self._opened() as database:
            if not database.compact():
                raise UserError(
                    f"the rows are gone, but a program that is reading {self.home.ledger} keeps traces of them "
                    "in its log. Close it, and run this again."
                )

    @contextmanager
    def _opened(self) -> "Iterator[Database]":
        from sqlalchemy.exc import DatabaseError

        from routerd.ledger.database import explain, is_corruption

        with self._changed:
            if not self._database:
                self._ask(hurry=True)
            self._changed.wait_for(lambda: self._database or self._trouble, FLUSH_SECONDS)
            database = self._database
        if not database:
            raise UserError(self.problem or "the ledger is still being opened. Try again in a moment.")
        try:
            yield database
        except DatabaseError as error:
            moved = is_corruption(error) and self._set_aside(database)
            raise UserError(self._lost if moved else explain(self.home, error)) from error

    def _ask(self, *, hurry: bool = False) -> int:
        with self._changed:
            self._asked += 1
            self._hurry |= hurry
            self._changed.notify_all()
            return self._asked

    def _run(self) -> None:
        closing, again = False, None
        while not closing:
            with self._changed:
                self._changed.wait_for(lambda: self._asked > self._done, again)
                self._changed.wait_for(lambda: self._hurry, RETRY_SECONDS if self._trouble else GATHER_SECONDS)
                asked, closing, self._hurry = self._asked, self._closing, False
            again = self._attempt()
            with self._changed:
                self._done = asked
                self._changed.notify_all()
        if self._database:
            self._database.close()

    def _attempt(self) -> float | None:
        """One pass of the writer. Returns the seconds until another is due, if one is."""
        # SQLAlchemy is imported here, so that the daemon's first decision does not wait for it.
        from routerd.ledger.database import explain, is_corruption

        database = self._database if self._database and not self._database.is_gone() else None
        try:
            database = database or self._open()
            again = self._write(database)
        except Exception as error:
            if is_corruption(error) and self._set_aside(database):
                return self._attempt()
            trouble, refused = explain(self.home, error), isinstance(error, UserError)
            if trouble != self._trouble:
                log.error("The ledger is not being written: %s", trouble, exc_info=not refused)
            self._trouble = trouble
            return None if refused else 0
        self._trouble = ""
        return again

    def _open(self) -> "Database":
        from routerd.ledger.database import Database

        if gone := self._database:
            self._database = None
            gone.close()
        database = Database(self.home)
        with self._changed:
            self._database = database
            self._changed.notify_all()
        self.revision += 1
        return database

    def _write(self, database: "Database") -> float | None:
        """Returns the seconds until a stored prompt expires."""
        from routerd.ledger import facts, purge, summaries

        catalog, expiry = self.catalog, self.settings.prompts_since(time.time())
        backlog = self._spool.size() - self._committed  # what comes later has asked for a pass of its own
        while True:
            with database.reading() as connection:
                oldest = purge.oldest_prompt(connection)
                behind = summaries.are_behind(connection, catalog) or (oldest is not None and oldest < expiry)
            if backlog <= 0 and (self._closing or not behind):
                return oldest and oldest - expiry + EXPIRY_SLACK_SECONDS
            records, offset = self._spool.read(self._committed, BATCH_BYTES)
            with database.writing() as connection:
                facts.add(connection, records)
                expired = purge.delete_prompts(connection, before=expiry)
                summaries.catch_up(connection, catalog)
            if expired:
                database.empty_log()
            backlog = backlog - (offset - self._committed) if offset > self._committed else 0
            self._committed = self._spool.release(offset)
            self.revision += 1

    def _set_aside(self, corrupt: "Database | None") -> bool:
        from routerd.ledger.database import set_aside

        with self._changed:
            if corrupt and corrupt.is_gone():  # another thread found it first
                return True
            try:
                aside = set_aside(self.home)
            except OSError:
                return False
            self._lost = (
                f"the ledger was corrupt, so it was moved to {aside} and a new one begun. "
                "Run `routerctl import` to restore what Claude Code's transcripts still hold."
            )
        log.error("%s", self._lost)
        self._ask(hurry=True)
        return True
