"""The user's verdict on a turn. It reads the spool as well as the database, so it works while that is locked."""

import time
import uuid
from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, exists, select

from routerd.errors import UserError
from routerd.ledger import facts
from routerd.ledger.costs import short_route
from routerd.ledger.evidence.outcome import deciding
from routerd.ledger.ledger import Ledger
from routerd.ledger.records import Evidence, Outcome, Record, Request, TurnEnded, TurnStarted, Verdict
from routerd.ledger.tables import endings, summaries, turns
from routerd.routing.route import Route


class Judged(Struct, frozen=True):
    id: str
    session: str
    repository: str
    at: float
    route: Route
    outcome: Outcome
    evidence: list[Evidence]


def feedback(ledger: Ledger, repository: str, prefix: str | None, verdict: Verdict | None) -> Judged:
    """Find a turn by the start of its id, or else the repository's last, and append the verdict if there is one."""
    pending = ledger.pending()
    try:
        with ledger.reading() as connection:
            records = [*_stored(connection, repository, prefix), *pending]
    except UserError:
        if not _matching(pending, repository, prefix):
            raise
        records = pending
    found = _matching(records, repository, prefix)
    if not found and prefix:
        raise UserError(f"no turn's id starts with {prefix!r}. `routerctl feedback` alone shows the last turn's id.")
    if not found:
        raise UserError(f"no turn is recorded in {repository}. Run this where you used claude, or give --path or --id.")
    if prefix and len(found) > 1 and prefix not in found:
        raise UserError(f"more than one turn's id starts with {prefix!r}. Give more of it.")
    turn = found.get(prefix or "") or max(found.values(), key=lambda turn: turn.at)
    if verdict:
        sign = Evidence(str(uuid.uuid4()), turn.id, time.time(), "feedback", verdict)
        if not ledger.append(sign):
            raise UserError(f"your feedback was not saved: {ledger.problem}")
        records.append(sign)
    own = [record for record in records if not isinstance(record, TurnStarted) and record.turn == turn.id]
    signs = list({sign.id: sign for sign in own if isinstance(sign, Evidence)}.values())
    ending = next((record.ending for record in own if isinstance(record, TurnEnded)), None)
    decided = turn.decision.route if turn.decision else turn.default
    route = next((record.route for record in own if isinstance(record, Request)), decided)
    outcome = settled.verdict if (settled := deciding(signs, ending)) else "unknown"
    return Judged(turn.id, turn.session, turn.repository, turn.at, short_route(ledger.catalog, route), outcome, signs)


def _matching(records: Sequence[Record], repository: str, prefix: str | None) -> dict[str, TurnStarted]:
    started = (record for record in records if isinstance(record, TurnStarted))
    if prefix:
        return {turn.id: turn for turn in started if turn.id.startswith(prefix)}
    own = (turn for turn in started if turn.repository == repository and turn.source != "shadow")
    return {turn.id: turn for turn in own if turn.agent is None and turn.entry != "subagent"}


def _stored(connection: Connection, repository: str, prefix: str | None) -> list[Record]:
    """The turns in the database that may be meant, with as much of their records as feedback shows."""
    counted: ColumnElement[bool] = (turns.c.source != "import") | exists().where(summaries.c.id == turns.c.id)
    query = select(turns).where(counted)
    if prefix:
        query = query.where(turns.c.id.between(prefix, prefix + "\U0010ffff")).order_by(turns.c.id).limit(2)
    else:
        query = query.where(turns.c.repository == repository, turns.c.source != "shadow", turns.c.agent.is_(None))
        query = query.where(turns.c.entry != "subagent").order_by(turns.c.at.desc()).limit(1)
    records: list[Record] = []
    for turn in connection.execute(query).all():
        decision = facts.decision_of(connection, turn.id)
        records += [
            TurnStarted(turn.id, turn.session, turn.at, turn.repository, Route.parse(turn.default_route), decision),
            *facts.evidence_of(connection, turn.id),
        ]
        for ended in connection.execute(select(endings).where(endings.c.turn == turn.id)):
            records.append(TurnEnded(turn.id, ended.at, ended.ending))
        records += facts.requests_of(connection, turn.id)[:1]
    return records
