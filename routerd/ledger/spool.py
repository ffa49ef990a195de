"""Records on their way into SQLite, one JSON line each.

Appending is a single write that waits for no database, and what it wrote outlives the process. The file is emptied
once all of it is committed; a crash in between only repeats records, which is harmless.
"""

import json
import logging
import os
import threading
from pathlib import Path

import msgspec

from routerd.ledger.records import Overhead, Record, Request, TurnEnded, TurnStarted
from routerd.surrogates import mended_json

MAX_BYTES = 256 << 20  # reached only when the database has refused records for months
MAX_RECORD_BYTES = 1 << 20
MAX_NUMBER = 10**11  # as seconds, tokens or dollars

log = logging.getLogger(__name__)


class Spool:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()

    def append(self, record: Record) -> None:
        line = mended_json(msgspec.to_builtins(record))
        if len(line) > MAX_RECORD_BYTES:
            raise OSError(f"a record is larger than {MAX_RECORD_BYTES >> 20} MB")
        with self._lock, open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            if file.tell() > MAX_BYTES:
                raise OSError(f"{MAX_BYTES >> 20} MB of records are already waiting")
            file.write(b"\n" + line + b"\n")  # the first break ends a line that a full disk tore

    def size(self) -> int:
        with self._lock:
            return self._path.stat().st_size if self._path.exists() else 0

    def read(self, start: int, about_bytes: int = -1) -> tuple[list[Record], int]:
        """The records from an offset on, and the offset after them."""
        with self._lock:
            if not self._path.exists():
                return [], start
            with self._path.open("rb") as file:
                file.seek(start)
                lines = file.readlines(about_bytes)
        records: list[Record] = []
        for line in filter(bytes.strip, lines):
            try:
                records.append(_sound(msgspec.convert(json.loads(line), Record)))
            except ValueError as error:
                log.warning("Skipped a torn or unsound record in %s: %s", self._path, error)
        return records, start + sum(map(len, lines))

    def release(self, committed: int) -> int:
        """Empty the file if it ends at this offset. Returns the offset to read from next."""
        with self._lock:
            if self._path.exists() and self._path.stat().st_size > committed:
                return committed
            self._path.unlink(missing_ok=True)
            return 0


def _sound(record: Record) -> Record:
    """One number that SQLite or the calendar refuses would hold up every record behind it."""
    numbers: tuple[float, ...] = ()
    match record:
        case TurnStarted():
            numbers = (record.context_tokens,)
        case Request():
            numbers = msgspec.structs.astuple(record.usage)
        case Overhead():
            numbers = (record.usd,)
        case TurnEnded():
            numbers = (record.tool_calls, record.tool_errors)
    if not all(0 <= number <= MAX_NUMBER for number in (record.at, *numbers)):
        raise ValueError("a number is out of range")
    return record
