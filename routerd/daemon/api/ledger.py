"""Reports from the ledger, feedback and purging. SQLAlchemy is imported late, so the daemon starts without it."""

import asyncio
import math
import time
from typing import TYPE_CHECKING

import msgspec
from aiohttp import web
from msgspec import Struct

from routerd.daemon.api.endpoint import Nothing, endpoint
from routerd.daemon.state import State
from routerd.errors import UserError
from routerd.ledger.records import Purgeable, Verdict

if TYPE_CHECKING:
    from routerd.ledger.feedback import Judged

routes = web.RouteTableDef()

REPORT_WAIT_SECONDS = 3.0  # after this a report goes ahead with what the database has, and says so


class StatsAsk(Struct):
    days: int | None = None
    repository: str | None = None


class HistoryAsk(StatsAsk):
    prompts: bool = False
    skip: int = 0  # the `next` of the page before


class FeedbackAsk(Struct):
    repository: str = ""
    id: str | None = None  # or its start
    verdict: Verdict | None = None


class PurgeAsk(Struct):
    what: Purgeable
    older_than_days: int | None = None
    apply: bool = False


@endpoint(routes, "/ledger/stats")
async def stats(state: State, ask: StatsAsk) -> dict[str, object]:
    def work() -> dict[str, object]:
        from routerd.ledger.stats import Scope, stats

        current = state.ledger.flush(REPORT_WAIT_SECONDS)
        with state.ledger.reading() as connection:
            figures = msgspec.structs.asdict(stats(connection, Scope(ask.days, ask.repository)))
        behind = "" if current else "the ledger is still catching up, so these figures may change."
        return figures | {"problem": state.ledger.problem or behind}

    return await asyncio.to_thread(work)


@endpoint(routes, "/ledger/history")
async def history(state: State, ask: HistoryAsk) -> dict[str, object]:
    def work() -> dict[str, object]:
        from routerd.ledger.history import page
        from routerd.ledger.stats import Scope

        if not ask.skip:
            _flush(state)
        with state.ledger.reading() as connection:
            lines, skip = page(connection, Scope(ask.days, ask.repository), ask.skip, prompts=ask.prompts)
        return {"lines": lines, "next": skip}

    return await asyncio.to_thread(work)


@endpoint(routes, "/ledger/feedback")
async def feedback(state: State, ask: FeedbackAsk) -> object:
    judged = await asyncio.to_thread(_feedback, state, ask)
    if ask.verdict:
        state.sessions.judged(judged.session, judged.id, ask.verdict)
        state.learner.catch_up(judged.repository)
    return judged


def _feedback(state: State, ask: FeedbackAsk) -> "Judged":
    from routerd.ledger.feedback import feedback

    return feedback(state.ledger, ask.repository, ask.id, ask.verdict)


@endpoint(routes, "/ledger/flush")
async def flush(state: State, _: Nothing) -> dict[str, object]:
    """Called before and after a command works on the database in its own process."""
    await asyncio.to_thread(_flush, state)
    state.ledger.revision += 1
    return {}


def _flush(state: State) -> None:
    if not state.ledger.flush():
        raise UserError(state.ledger.problem or "the ledger is still catching up. Try again in a minute.")


@endpoint(routes, "/ledger/purge")
async def purge(state: State, ask: PurgeAsk) -> dict[str, object]:
    def work() -> int:
        from routerd.ledger.purge import purge

        _flush(state)
        before = time.time() - ask.older_than_days * 86400 if ask.older_than_days else math.inf
        with state.ledger.writing() if ask.apply else state.ledger.reading() as connection:
            count = purge(connection, state.ledger.catalog, ask.what, before, apply=ask.apply)
        if ask.apply:
            state.ledger.compact()
        return count

    count = await asyncio.to_thread(work)
    home, everything = state.home, ask.what == "all" and not ask.older_than_days
    copies = [*home.backups.glob("ledger-*.sqlite*"), *home.data.glob("ledger-corrupt-*.sqlite*")]
    if ask.apply and ask.what == "all":
        state.learner.forget()
    if ask.apply and everything:
        await state.sessions.save()  # or one that is about to be saved would come back
        for path in (*copies, *home.sessions.glob("*.json")):
            path.unlink(missing_ok=True)
        copies = []
    return {"count": count, "applied": ask.apply, "copies": sorted(map(str, copies))}
