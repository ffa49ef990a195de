"""Reading transcripts into the ledger.

A session is read again, whole, when one of its files has changed; ids make the repeats harmless. This runs in the
command's own process and its workers, so that it takes no time from the daemon's decisions.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from msgspec import Struct, msgpack
from msgspec.structs import astuple, replace
from sqlalchemy import Connection, func, select

from routerd.claude.transcripts import main_file
from routerd.ledger import facts, summaries, tables
from routerd.ledger.database import Database
from routerd.ledger.importing.reading import read_session
from routerd.ledger.importing.unread import File, Report
from routerd.ledger.records import Record, Request, TurnStarted
from routerd.ledger.settings import LedgerSettings
from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.policy import Policy
from routerd.routing.router import Router

BATCH_BYTES = 12 << 20  # of transcripts, for one worker and one transaction
MAX_WORKERS = 6

_LIVE_SESSION = f"""
    SELECT session FROM summaries JOIN requests ON turn = summaries.id
    WHERE summaries.at BETWEEN :at - 86400 AND :at AND until >= :at AND source != 'import'
      AND ({", ".join(f"requests.{name}" for name in tables.TOKENS)}) = ({", ".join(f":{n}" for n in tables.TOKENS)})
"""


class Batch(Struct):
    files: list[tuple[str, str, int, int]] = []  # rows of `transcripts`
    records: list[Record] = []
    copies: list[str] = []
    counts: dict[str, int] = {}


def import_sessions(
    database: Database,
    changed: Sequence[list[File]],
    report: Report,
    settings: LedgerSettings,
    catalog: Catalog,
    progress: Callable[[int, int], None],
) -> Report:
    """Take what `unread` found, and complete its report."""
    whole, done = sum(file.size for files in changed for file in files), 0
    prompts_since = settings.prompts_since(time.time()) if settings.store_prompts else float("inf")
    counts = Counter(report.skipped)
    added = [0.0] * 4
    for packed in _in_parallel(partial(_read, catalog=catalog, prompts_since=prompts_since), _batches(changed)):
        batch = msgpack.decode(packed, type=Batch)
        with database.writing() as connection:
            before = _totals(connection)
            facts.add(connection, _with_copies_placed(connection, batch))
            facts.insert(connection, tables.transcripts, batch.files)
            summaries.rebuild(connection, catalog)
            added = [sum_ + now - then for sum_, now, then in zip(added, _totals(connection), before, strict=True)]
        counts.update(batch.counts)
        done += sum(size for _, _, size, _ in batch.files)
        progress(done, whole)
    turns, subagents, requests = map(int, added[:3])
    skipped, read = {name: counts[name] for name in report.skipped}, sum(map(len, changed))
    return Report(report.files, skipped, read, turns, subagents, requests, round(added[3], 6), counts["incomplete"])


def _batches(sessions: Sequence[list[File]]) -> list[list[list[File]]]:
    batches: list[list[list[File]]] = []
    size = BATCH_BYTES
    for files in sessions:
        if size >= BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(files)
        size += sum(file.size for file in files)
    return batches


def _in_parallel(read: Callable[[list[list[File]]], bytes], batches: Sequence[list[list[File]]]) -> Iterator[bytes]:
    """In order, and never far ahead of the database, so that memory stays bounded."""
    workers = min(os.cpu_count() or 1, len(batches), MAX_WORKERS)
    if workers < 2:
        yield from map(read, batches)
        return
    with ProcessPoolExecutor(workers, initializer=_follow_parent) as pool:
        ahead: deque[Future[bytes]] = deque()
        for batch in batches:
            ahead.append(pool.submit(read, batch))
            if len(ahead) > workers:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def _follow_parent() -> None:
    """Leave Ctrl-C to the command, and end with it even if it is killed."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


_assessor = cache(Assessor.load)


def _read(sessions: list[list[File]], catalog: Catalog, prompts_since: float) -> bytes:
    """A Batch as MessagePack, which crosses between processes several times faster than a pickle."""
    batch, router = Batch(), Router(Policy(), catalog, _assessor())
    counts: Counter[str] = Counter()
    for files in sessions:
        paths = [Path(file.path) for file in files]
        session = read_session(paths, router, prompts_since)
        batch.records += session.records
        batch.copies += session.copies
        counts += session.counts
        if not session.counts["unreadable"]:
            name = main_file(paths[0]).stem
            batch.files += [(file.path, name, *file[1:]) for file in files if file.path.isprintable()]
    batch.counts = dict(counts)
    return msgpack.encode(batch)


def _with_copies_placed(connection: Connection, batch: Batch) -> list[Record]:
    """Give a fork's copy of a live turn to the session that it ran in, where it will be known for a repeat."""
    if not batch.copies:
        return batch.records
    copies, ran_in = set(batch.copies), {}
    for record in batch.records:
        if isinstance(record, Request) and record.turn in copies:
            copies.remove(record.turn)
            ask = dict(zip(tables.TOKENS, astuple(record.usage), strict=True), at=record.at)
            if session := connection.exec_driver_sql(_LIVE_SESSION, ask).scalar():
                ran_in[record.turn] = session
    return [
        replace(record, session=ran_in[record.id])
        if isinstance(record, TurnStarted) and record.id in ran_in
        else record
        for record in batch.records
    ]


def _totals(connection: Connection) -> Sequence[float]:
    columns = tables.totals.c
    sums = (func.total(columns[name]) for name in ("turns", "subagents", "requests", "cost"))
    return connection.execute(select(*sums).where(columns.facet == "route")).one()
