"""The prompts of past turns, wherever they are still to be found."""

import glob
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from routerd.claude.transcripts import Transcript, files_of
from routerd.home import claude_folder
from routerd.ledger import tables
from routerd.ledger.tables import summaries, turns

_SPANS = select(summaries, turns.c.agent).join(turns, turns.c.id == summaries.c.id)


def prompt_of(connection: Connection, turn: str) -> str | None:
    """A turn's prompt, whole and unredacted, from its transcript; once that is gone, the stored one, if any."""
    return prompts_in(connection, connection.execute(_SPANS.where(summaries.c.id == turn)).mappings().all()).get(turn)


def prompts_of(connection: Connection, session: str) -> dict[str, str]:
    """The same for each turn of a session, from one reading of its transcripts."""
    return prompts_in(connection, connection.execute(_SPANS.where(summaries.c.session == session)).mappings().all())


def prompts_in(connection: Connection, rows: Sequence[Any]) -> dict[str, str]:
    """The same for rows of `summaries`, each with its turn's `agent`."""
    sessions = defaultdict(list)
    for row in rows:
        sessions[row["session"]].append(row)
    found: dict[str, str] = {}
    for session, own in sessions.items():
        stored = select(tables.prompts.c.turn, tables.prompts.c.text).join(turns, turns.c.id == tables.prompts.c.turn)
        found |= {row.turn: row.text for row in connection.execute(stored.where(turns.c.session == session))}
        imported = {row["id"] for row in own if row["source"] == "import"}
        # A live turn has an id of the client's making, which no transcript holds.
        live = [(row["id"], row["agent"], row["at"], row["until"]) for row in own if row["id"] not in imported]
        for path in _transcripts(connection, session, subagents=any(row["agent"] for row in own)):
            with suppress(OSError):
                for exchange in filter(attrgetter("prompt"), Transcript(path).read()):
                    at = exchange.first.at
                    ids = [id for id, agent, start, end in live if start <= at <= end and agent == exchange.agent]
                    found |= dict.fromkeys([exchange.id] if exchange.id in imported else ids, exchange.prompt)
    return found


def _transcripts(connection: Connection, session: str, *, subagents: bool) -> list[Path]:
    imported = connection.scalars(select(tables.transcripts.c.path).where(tables.transcripts.c.session == session))
    mains = [path for path in map(Path, imported) if path.stem == session]
    if not mains and "/" not in session:
        mains = list(claude_folder().glob(f"projects/*/{glob.escape(session)}.jsonl"))
    return [path for main in mains for path in (files_of(main) if subagents else [main])]
