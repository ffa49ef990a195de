"""Keeping `summaries` and `totals` in step with the facts.

A turn's figures depend on a few turns around it, so new facts have only a short stretch of their session worked out
again. The result is the same as that of starting afresh.
"""

import json
import time
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from routerd.ledger import facts, marks, tables
from routerd.ledger.reckoning import PAYBACK_TURNS, Turn, summarise
from routerd.ledger.records import Evidence
from routerd.routing.catalog import Catalog
from routerd.routing.session import LOOKBACK_REQUESTS

RECKONING = 3  # raise it when summaries are worked out differently, and every ledger works them out again
MAX_EARLIER_TURNS = 40  # bounds a stretch in which few turns had a response
SLICE_SECONDS = 0.2  # after this long a transaction takes on no more sessions

_TURNS = """
    SELECT id, turns.at, session, repository, source, entry, default_route, basis, kind, area, route, parent, agent,
           context_tokens, demand, endings.at, ending, escalated, coalesce(files_edited, '[]') != '[]'
    FROM turns LEFT JOIN endings ON turn = id WHERE session = ? AND turns.at >= ? ORDER BY turns.at, id
"""
_OF_TURNS = (
    "FROM turns JOIN {} AS fact ON turn = turns.id WHERE session = ? AND turns.at >= ? ORDER BY fact.at, fact.rowid"
)
_REQUESTS = f"SELECT turn, fact.at, model, effort, {', '.join(tables.TOKENS)} {_OF_TURNS.format('requests')}"
_EVIDENCE = f"SELECT fact.* {_OF_TURNS.format('evidence')}"
_OVERHEADS = f"SELECT turn, usd {_OF_TURNS.format('overheads')}"
_EARLIER = "SELECT at, requests FROM summaries WHERE session = ? AND at < ? AND turns ORDER BY at DESC LIMIT ?"
_DONE = "DELETE FROM stale WHERE session IN (SELECT key FROM json_each(?))"
_STRETCHES = "json_each(:stretches) AS stretch CROSS JOIN summaries ON session = stretch.key AND at >= stretch.value"


def are_behind(connection: Connection, catalog: Catalog) -> bool:
    return _prices_changed(connection, catalog) or connection.scalar(select(tables.stale).limit(1)) is not None


def catch_up(connection: Connection, catalog: Catalog) -> bool:
    """Work out stale sessions for a short while. True if some remain."""
    if _prices_changed(connection, catalog):
        connection.exec_driver_sql("REPLACE INTO stale SELECT DISTINCT session, 0 FROM turns")
        marks.write(connection, "prices", _fingerprint(catalog))
    deadline = time.monotonic() + SLICE_SECONDS
    waiting = connection.execute(select(tables.stale).order_by(tables.stale.c.since.desc())).all()  # live ones first
    stretches: dict[str, float] = {}
    rows = []
    for session, since in waiting:
        start, warming = _stretch(connection, session, since)
        stretches[session] = start
        turns = _load(connection, session, warming)
        rows += [row for row in summarise(turns, catalog) if row["at"] >= start]
        if time.monotonic() > deadline:
            break
    remove(connection, stretches)
    columns = tables.summaries.c.keys()
    facts.insert(connection, tables.summaries, [tuple([row.get(name, 0) for name in columns]) for row in rows])
    _add_to_totals(connection, stretches, "+")
    connection.exec_driver_sql(_DONE, (json.dumps(stretches),))
    return len(stretches) < len(waiting)


def rebuild(connection: Connection, catalog: Catalog, sessions: Sequence[str] = ()) -> None:
    """Work out these sessions afresh, and all else that is stale."""
    connection.exec_driver_sql("REPLACE INTO stale SELECT value, 0 FROM json_each(?)", (json.dumps(sessions),))
    while catch_up(connection, catalog):
        pass


def remove(connection: Connection, stretches: dict[str, float]) -> None:
    """Take out the summaries of each session from its time on."""
    if _add_to_totals(connection, stretches, "-"):
        ask = {"stretches": json.dumps(stretches)}
        for facet in tables.FACETS:
            keys = f"SELECT '{facet}', day, repository, {facet} FROM {_STRETCHES}"
            connection.exec_driver_sql(
                f"DELETE FROM totals WHERE (facet, day, repository, name) IN ({keys}) AND NOT size", ask
            )
        connection.exec_driver_sql(f"DELETE FROM summaries WHERE id IN (SELECT summaries.id FROM {_STRETCHES})", ask)


def _add_to_totals(connection: Connection, stretches: dict[str, float], sign: str) -> bool:
    sums = ", ".join(f"{sign}sum({name})" for name in tables.MEASURES)
    changes = ", ".join(f"{name} = {name} + excluded.{name}" for name in ("size", *tables.MEASURES))
    return all(
        connection.exec_driver_sql(
            f"INSERT INTO totals SELECT '{facet}', day, repository, {facet}, {sign}count(*), {sums} FROM {_STRETCHES} "
            f"GROUP BY day, repository, {facet} ON CONFLICT (facet, day, repository, name) DO UPDATE SET {changes}",
            {"stretches": json.dumps(stretches)},
        ).rowcount
        for facet in tables.FACETS
    )


def _stretch(connection: Connection, session: str, since: float) -> tuple[float, float]:
    """From when summaries may change, as a switch is judged by later turns; and from when caches must be followed."""
    earlier = connection.exec_driver_sql(_EARLIER, (session, since, MAX_EARLIER_TURNS)).all()
    limit = earlier[-1].at if len(earlier) == MAX_EARLIER_TURNS else 0.0
    times = [turn.at for turn in earlier if turn.requests] + [limit] * MAX_EARLIER_TURNS
    return times[PAYBACK_TURNS - 1], times[PAYBACK_TURNS + LOOKBACK_REQUESTS]


def _load(connection: Connection, session: str, start: float) -> list[Turn]:
    def by_turn(query: str) -> dict[str, list[Any]]:
        found = defaultdict(list)
        for row in connection.exec_driver_sql(query, (session, start)).all():
            found[row[0]].append(row[1:])
        return found

    requests, overheads = by_turn(_REQUESTS), by_turn(_OVERHEADS)
    signs = defaultdict(list)
    for row in connection.exec_driver_sql(_EVIDENCE, (session, start)).all():
        signs[row.turn].append(Evidence(*row))
    return [
        Turn(requests[row[0]], signs[row[0]], sum(usd for (usd,) in overheads[row[0]]), *row)
        for row in connection.exec_driver_sql(_TURNS, (session, start)).all()
    ]


def _prices_changed(connection: Connection, catalog: Catalog) -> bool:
    return marks.read(connection, "prices").get("") != _fingerprint(catalog)


def _fingerprint(catalog: Catalog) -> str:
    return f"{RECKONING} {zlib.crc32(repr(vars(catalog)).encode()):08x}"
