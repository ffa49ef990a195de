"""Which transcripts have changed since they were imported. Most runs find none, so this does without SQLAlchemy."""

import os
import sqlite3
import stat
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from routerd.claude.transcripts import main_file
from routerd.errors import UserError
from routerd.home import Home


class File(NamedTuple):
    path: str
    size: int
    modified_ns: int


class Report(Struct, frozen=True):
    files: int
    skipped: dict[str, int]  # lines that are "torn", "unknown" or "older", and paths that are "unreadable"
    files_read: int = 0
    turns: int = 0  # main turns that were new to the ledger
    subagents: int = 0
    requests: int = 0
    cost_usd: float = 0.0
    incomplete: int = 0  # responses whose last line is missing


def unread(home: Home, folder: Path) -> tuple[list[list[File]], Report]:
    """The files of each session that changed, its own first, and the report of an import that read none of them."""
    try:
        with closing(sqlite3.connect(home.ledger)) as connection:
            known = set(connection.execute("SELECT path, size, modified_ns FROM transcripts"))
    except sqlite3.Error as error:
        raise UserError(f"{home.ledger} cannot be read: {error}. Run `routerctl doctor`.") from error
    sessions = defaultdict(list)
    errors: list[OSError] = []
    for parent, _, names in os.walk(folder, onerror=errors.append):
        for path in (Path(parent, name) for name in names if name.endswith(".jsonl")):
            try:
                status = path.stat()
            except OSError as error:
                errors.append(error)
                continue
            if stat.S_ISREG(status.st_mode):  # opening a named pipe would block
                sessions[main_file(path)].append(File(str(path), status.st_size, status.st_mtime_ns))
    changed = [sorted(files) for files in sessions.values() if not known.issuperset(files)]
    # Oldest first, so that a turn goes to the session that it began in, not to a fork.
    changed.sort(key=lambda files: files[0].modified_ns)
    unreadable = sum(not isinstance(error, FileNotFoundError) for error in errors)
    skipped = {"torn": 0, "unknown": 0, "older": 0, "unreadable": unreadable}
    return changed, Report(sum(map(len, sessions.values())), skipped)
