"""Appending records to the tables of facts, and reading them back."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from msgspec import msgpack
from msgspec.structs import astuple
from sqlalchemy import Connection, Table, select

from routerd.ledger import tables
from routerd.ledger.records import Evidence, Overhead, Record, Request, TurnEnded, TurnStarted
from routerd.routing.decision import Decision
from routerd.routing.route import Route
from routerd.routing.usage import Usage

Row = tuple[Any, ...]

# A repeat is ignored, unless it completes what was read from a transcript that was still being written.
COMPLETES = {
    "requests": "excluded.output > output",
    "overheads": "excluded.usd > usd",
    "endings": "excluded.at > at",
    "evidence": "excluded.at > at",
    "transcripts": "true",
}
MARK_STALE = """
    INSERT INTO stale SELECT session, min(at) FROM turns WHERE id IN (SELECT value FROM json_each(?)) GROUP BY session
    ON CONFLICT (session) DO UPDATE SET since = min(since, excluded.since)
"""


def add(connection: Connection, records: Iterable[Record]) -> None:
    """Insert records in any order, and note which summaries they put out of date."""
    rows: dict[Table, list[Row]] = defaultdict(list)
    touched = set()
    for record in records:
        touched.add(record.id if isinstance(record, TurnStarted) else record.turn)
        for table, row in _rows(record):
            rows[table].append(row)
    for table, values in rows.items():
        insert(connection, table, values)
    connection.exec_driver_sql(MARK_STALE, (json.dumps(list(touched)),))


def insert(connection: Connection, table: Table, rows: Sequence[Row]) -> None:
    """Rows go to the driver as tuples in column order, because an import brings a million of them."""
    if rows:
        connection.exec_driver_sql(_statement(table), list(rows))


@cache
def _statement(table: Table) -> str:
    action = "NOTHING"
    if condition := COMPLETES.get(table.name):
        changes = (f"{c.name} = excluded.{c.name}" for c in table.c if not c.primary_key and c.name != "turn")
        action = f"UPDATE SET {', '.join(changes)} WHERE {condition}"
    key = ", ".join(table.primary_key.columns.keys())  # SQLite before 3.35 needs it named
    return f"INSERT INTO {table.name} VALUES ({', '.join('?' * len(table.c))}) ON CONFLICT ({key}) DO {action}"


def _rows(record: Record) -> list[tuple[Table, Row]]:
    match record:
        case Request(route=route):
            return [(tables.requests, (record.id, record.turn, record.at, *astuple(route), *astuple(record.usage)))]
        case TurnStarted():
            return _turn_rows(record)
        case TurnEnded(turn=turn, at=at, ending=ending, escalated=escalated):
            work = (json.dumps(record.files_edited), record.tool_calls, record.tool_errors)
            return [(tables.endings, (turn, at, ending, *work, escalated and str(escalated), record.compacted))]
        case Overhead():
            return [(tables.overheads, astuple(record))]
        case Evidence():
            return [(tables.evidence, astuple(record))]


def _turn_rows(turn: TurnStarted) -> list[tuple[Table, Row]]:
    decision = turn.decision
    assessment = decision.assessment if decision else turn.assessment
    row = (
        *(turn.id, turn.at, turn.session, turn.repository, turn.source, turn.entry, str(turn.default)),
        decision.basis if decision else "untouched",
        assessment.kind if assessment else "",
        decision.facts.area if decision else "",
        *(decision and str(decision.route), turn.parent, turn.agent, turn.commit, turn.context_tokens),
        assessment and assessment.demand,
        assessment and msgpack.encode(assessment),
        turn.agent_type,
    )
    rows: list[tuple[Table, Row]] = [(tables.turns, row)]
    if decision:
        rows.append((tables.decisions, (turn.id, msgpack.encode(decision))))
    if turn.prompt:
        rows.append((tables.prompts, (turn.id, turn.at, turn.prompt)))
    return rows


def decision_of(connection: Connection, turn: str) -> Decision | None:
    packed = connection.scalar(select(tables.decisions.c.decision).where(tables.decisions.c.turn == turn))
    return msgpack.decode(packed, type=Decision) if packed else None


def evidence_of(connection: Connection, turn: str) -> list[Evidence]:
    query = select(tables.evidence).where(tables.evidence.c.turn == turn).order_by(tables.evidence.c.at)
    return [Evidence(*row) for row in connection.execute(query)]


def requests_of(connection: Connection, turn: str) -> list[Request]:
    query = select(tables.requests).where(tables.requests.c.turn == turn).order_by(tables.requests.c.at)
    return [Request(r.id, r.turn, r.at, Route(r.model, r.effort), Usage(*r[5:])) for r in connection.execute(query)]
