"""Prompt text for lists and searches: what the ledger stores, and else what Claude Code's transcripts still hold."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, func, select

from routerd.dashboard import jobs
from routerd.dashboard.visit import Visit
from routerd.ledger.tables import prompts, summaries


def of_turns(visit: Visit, connection: Connection, turns: Sequence[Any]) -> dict[str, str]:
    """The openings of these summaries' prompts, by turn."""
    if not visit.shows_prompts:
        return {}
    query = select(prompts.c.turn, func.substr(prompts.c.text, 1, jobs.OPENING_CHARACTERS))
    stored = dict(connection.execute(query.where(prompts.c.turn.in_([turn.id for turn in turns]))).tuples().all())
    return in_transcripts(visit, connection, (turn.session for turn in turns if turn.id not in stored)) | stored


def in_transcripts(visit: Visit, connection: Connection, sessions: Iterable[str]) -> dict[str, str]:
    wanted = list(dict.fromkeys(sessions))
    # A transcript is read again when a turn gets its first answer, and when it ends.
    progress = func.total(summaries.c.requests > 0) + func.count(summaries.c.ending)
    query = select(summaries.c.session, progress).where(summaries.c.session.in_(wanted)).group_by(summaries.c.session)
    versions = dict(connection.execute(query).tuples().all())
    started = [
        visit.background.transcripts.start(
            session, versions.get(session), partial(jobs.openings, visit.state.home, session)
        )
        for session in wanted
    ]
    return {turn: text for job in started for turn, text in (visit.result(job) or {}).items()}


def whole(visit: Visit, connection: Connection, turn: Any) -> str:
    if stored := connection.scalar(select(prompts.c.text).where(prompts.c.turn == turn.id)):
        return str(stored)
    read, version = partial(jobs.prompt, visit.state.home, turn.id), (turn.requests > 0, turn.ending)
    return visit.result(visit.background.transcripts.start(("turn", turn.id), version, read)) or ""
