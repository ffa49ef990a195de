"""Calibration, tuning, what was learned, and team files. The dashboard calls these functions too.

SQLAlchemy and tomlkit are imported late and in a thread, so the daemon starts and decides without them.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from aiohttp import web
from msgspec import Meta, Struct

from routerd.code.root import find_root
from routerd.daemon.api.endpoint import endpoint
from routerd.daemon.api.ledger import REPORT_WAIT_SECONDS
from routerd.daemon.state import State
from routerd.errors import UserError
from routerd.ledger.repository import repository_of
from routerd.routing.policy import Dial

if TYPE_CHECKING:
    from routerd.ledger.stats import Scope

routes = web.RouteTableDef()

Result = TypeVar("Result")


class Ask(Struct):
    days: Annotated[int, Meta(ge=1)] | None = None
    repository: str | None = None  # None for all
    ids: tuple[str, ...] = ()  # of proposals


class UndoAsk(Struct):
    id: str | None = None  # None for the latest edit


class DialAsk(Struct):
    dial: Dial


class FolderAsk(Struct):
    folder: str


@endpoint(routes, "/learning/calibrate")
async def calibrate(state: State, ask: Ask) -> object:
    def work() -> object:
        from routerd.learning.calibration import calibrate

        return calibrate(state.ledger, ask.repository, _scope(ask).since)

    return await _caught_up(state, work)


@endpoint(routes, "/learning/experience")
async def experience(state: State, ask: FolderAsk) -> object:
    return await state.learner.fresh(repository_of(ask.folder))


@endpoint(routes, "/learning/reset")
async def reset(state: State, ask: Ask) -> dict[str, object]:
    await state.learner.reset(ask.repository)
    return {"reset": True, "repository": ask.repository}


@endpoint(routes, "/tune/review")
async def review(state: State, ask: Ask) -> object:
    def work() -> object:
        from routerd.tuning import proposals

        return proposals.review(state.ledger, state.router, _scope(ask))

    return await _tuning(state, work)


@endpoint(routes, "/tune/apply")
async def apply(state: State, ask: Ask) -> dict[str, object]:
    def work() -> object:
        from routerd.tuning import proposals

        return proposals.apply(state.ledger, state.router, _scope(ask), ask.ids)

    return {"applied": await _tuning(state, work)}


@endpoint(routes, "/tune/dismiss")
async def dismiss(state: State, ask: Ask) -> dict[str, object]:
    def work() -> object:
        from routerd.tuning import proposals

        return proposals.dismiss(state.ledger, state.router, _scope(ask), ask.ids)

    return {"dismissed": await _tuning(state, work)}


@endpoint(routes, "/tune/undo")
async def undo(state: State, ask: UndoAsk) -> dict[str, object]:
    def work() -> str:
        from routerd.tuning import proposals

        return proposals.undo(state.ledger, ask.id)

    return {"message": await _tuning(state, work)}


@endpoint(routes, "/tune/dial")
async def dial(state: State, ask: DialAsk) -> dict[str, object]:
    def work() -> object:
        from routerd.tuning.findings import dial_edit
        from routerd.tuning.proposals import make

        return make(state.ledger, dial_edit(ask.dial), f"Set the dial to {ask.dial}")

    state.reload()
    return {"applied": [] if ask.dial == state.config.routing.dial else [await _tuning(state, work)]}


@endpoint(routes, "/team/export")
async def team_export(state: State, ask: FolderAsk) -> object:
    def work() -> object:
        from routerd.learning import team

        return team.export(state.ledger, repository_of(ask.folder), _root(ask.folder))

    return await _caught_up(state, work)


@endpoint(routes, "/team/import")
async def team_import(state: State, ask: FolderAsk) -> object:
    def work() -> object:
        from routerd.learning import team

        return team.import_(state.ledger, repository_of(ask.folder), _root(ask.folder))

    return await _caught_up(state, work)


async def _caught_up(state: State, work: Callable[[], Result]) -> Result:
    await asyncio.to_thread(state.ledger.flush, REPORT_WAIT_SECONDS)
    try:
        return await asyncio.to_thread(work)
    except OSError as error:
        raise UserError(f"{error}. Check that the path exists, its permissions, and the free space.") from error


async def _tuning(state: State, work: Callable[[], Result]) -> Result:
    """Work on the configuration as it is on disk, and take up whatever the work changed."""
    state.reload()
    if state.config_problem:
        raise UserError(state.config_problem)
    try:
        return await _caught_up(state, work)
    finally:
        state.reload()


def _scope(ask: Ask) -> "Scope":
    from routerd.ledger.stats import Scope

    return Scope(ask.days, ask.repository)


def _root(folder: str) -> Path:
    if not (root := find_root(folder)):
        raise UserError(f"{folder} is not in a git repository. Run this inside one, or name one with --path.")
    return root
