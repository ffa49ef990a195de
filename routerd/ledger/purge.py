"""Deleting from the ledger."""

import math

from sqlalchemy import Connection, delete, func, select, update

from routerd.ledger import summaries, tables
from routerd.ledger.records import Purgeable
from routerd.ledger.redaction import redact
from routerd.ledger.tables import prompts, turns
from routerd.routing.catalog import Catalog

_OF_A_TURN = (tables.requests, tables.overheads, tables.endings, tables.evidence, tables.decisions, prompts)


def purge(connection: Connection, catalog: Catalog, what: Purgeable, before: float, *, apply: bool) -> int:
    """How many prompts or turns are affected. With `apply`, follow it with `Database.compact`."""
    if what == "redact":
        stored = connection.execute(select(prompts.c.turn, prompts.c.text).where(prompts.c.at < before)).all()
        scrubbed = {turn: clean for turn, text in stored if (clean := redact(text)) != text}
        if apply:
            for turn, text in scrubbed.items():
                connection.execute(update(prompts).where(prompts.c.turn == turn).values(text=text))
        return len(scrubbed)
    if what == "prompts":
        if apply:
            return delete_prompts(connection, before=before)
        return connection.execute(select(func.count()).where(prompts.c.at < before)).scalar_one()
    chosen = turns.c.at < before
    if what == "shadow":  # the whole session, or an imported copy would take the run's place
        chosen &= turns.c.session.in_(select(turns.c.session).where(turns.c.source == "shadow"))
    doomed = select(turns.c.id).where(chosen)
    count = connection.execute(select(func.count()).where(tables.summaries.c.id.in_(doomed))).scalar_one()
    if not apply:
        return count
    sessions = connection.scalars(select(turns.c.session).where(chosen).distinct()).all()
    summaries.remove(connection, dict.fromkeys(sessions, 0.0))
    for table in _OF_A_TURN:
        connection.execute(delete(table).where(table.c.turn.in_(doomed)))
    connection.execute(delete(turns).where(chosen))
    if what == "all":
        _delete_the_rest(connection, before)
    summaries.rebuild(connection, catalog, sessions)
    return count


def _delete_the_rest(connection: Connection, before: float) -> None:
    for table in _OF_A_TURN:  # records of a turn whose start was never seen
        if "at" in table.c:
            connection.execute(delete(table).where(table.c.at < before, table.c.turn.not_in(select(turns.c.id))))
    connection.execute(delete(tables.team_turns).where(tables.team_turns.c.at < before))
    if before == math.inf:  # otherwise the list of files stays, so that `import` does not bring old turns back
        connection.execute(delete(tables.transcripts))
        connection.execute(delete(tables.marks))


def oldest_prompt(connection: Connection) -> float | None:
    oldest: float | None = connection.scalar(select(func.min(prompts.c.at)))
    return oldest


def delete_prompts(connection: Connection, *, before: float) -> int:
    return connection.execute(delete(prompts).where(prompts.c.at < before)).rowcount
