"""Opening the ledger's SQLite file, and bringing its format up to date."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from routerd.errors import UserError
from routerd.home import Home, bundled
from routerd.ledger import tables

BUSY_SECONDS = 1.0  # how long one attempt waits for another process's lock
CHECKPOINTS = 5  # attempts to empty the log, which readers can hold up
COMMAND_BUSY_SECONDS = 30.0
MAX_LOG_BYTES = 8 << 20  # what the write-ahead log shrinks back to


class Database:
    def __init__(self, home: Home, busy_seconds: float = BUSY_SECONDS) -> None:
        """Open the file, creating or migrating it as needed. Raises UserError for a newer version's ledger."""
        self._home = home
        if not home.ledger.exists():
            home.ledger.touch(mode=0o600)  # SQLite gives its side files the same mode
        self._inode = home.ledger.stat().st_ino
        self._engine = create_engine(
            URL.create("sqlite", database=str(home.ledger)),
            connect_args={"timeout": busy_seconds, "isolation_level": None},  # transactions are begun below
            hide_parameters=True,  # an error's text goes to the log, and a parameter may be a prompt
            pool_size=2,  # each idle connection keeps 2 MB of pages
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view. It neither waits for a writer nor holds one up."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def compact(self) -> bool:
        """Rewrite the file and empty its log. False if a reader is in the way."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
        return self.empty_log()

    def empty_log(self) -> bool:
        """Until this is done, the file and its log still hold pages from before a deletion."""
        with self._engine.connect() as connection:
            attempts = (connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)") for _ in range(CHECKPOINTS))
            return any(not busy.scalar() for busy in attempts)

    def is_gone(self) -> bool:
        """Whether the file has been deleted or replaced since it was opened."""
        try:
            return self._home.ledger.stat().st_ino != self._inode
        except OSError:
            return True

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        known = sorted(path.name.partition("_")[0] for path in bundled("migrations").glob("versions/*.py"))
        with self.reading() as connection:
            found = _revision(connection)
        if found and found not in known:
            raise UserError(
                f"{self._home.ledger} was written by a newer routerd, and is left untouched. "
                "Upgrade routerd, or move that file away to start a new ledger."
            )
        with self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")  # a copy that the user restored may have lost it
        if found == known[-1]:
            return
        if found:
            self._back_up(found)
        with self.writing() as connection:
            if _revision(connection):
                upgrade(connection)
            else:  # Alembic would slow the first start, and keep 10 MB of the daemon's memory
                tables.metadata.create_all(connection)
                connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)")
                connection.exec_driver_sql("INSERT INTO alembic_version VALUES (?)", (known[-1],))

    def _back_up(self, revision: str) -> None:
        self._home.backups.mkdir(mode=0o700, exist_ok=True)
        backup = self._home.backups / f"ledger-{revision}.sqlite"
        backup.touch(mode=0o600)
        with closing(sqlite3.connect(self._home.ledger)) as source, closing(sqlite3.connect(backup)) as target:
            source.backup(target)
            target.executescript("DELETE FROM prompts; VACUUM")  # nothing would expire them there


@contextmanager
def opened(home: Home) -> Iterator[Database]:
    """For a command that does heavy work in its own process. Have the daemon flush first."""
    try:
        with closing(Database(home, COMMAND_BUSY_SECONDS)) as database:
            yield database
    except DBAPIError as error:
        raise UserError(explain(home, error)) from error


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA secure_delete = ON")  # an expired prompt is overwritten, not just unlinked
    connection.execute(f"PRAGMA journal_size_limit = {MAX_LOG_BYTES}")


def _revision(connection: Connection) -> str | None:
    if not connection.exec_driver_sql("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").first():
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def cause(error: BaseException) -> BaseException:
    """SQLite's own error, without SQLAlchemy's wrapping."""
    return error.orig if isinstance(error, DBAPIError) and error.orig else error


def is_corruption(error: BaseException) -> bool:
    return getattr(cause(error), "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def set_aside(home: Home) -> Path:
    """Move a corrupt ledger out of the way, with the log that may hold its last writes."""
    aside = home.ledger.with_name(f"ledger-corrupt-{time.time_ns()}.sqlite")
    for suffix in ("-wal", "-shm", ""):
        if (part := Path(f"{home.ledger}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    return aside


def explain(home: Home, error: Exception) -> str:
    """The cause of a failure and its remedy, in the user's terms."""
    name = getattr(cause(error), "sqlite_errorname", "")
    if isinstance(error, UserError):
        return str(error)
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return f"another program holds {home.ledger} locked. Close it; new records are kept until then."
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return f"{home.ledger} cannot be written ({cause(error)}). Free some disk space there."
    return f"{home.ledger} cannot be used: {cause(error)}. Check that you own it, and see {home.log}."
