"""Routes that describe a repository."""

import asyncio
import contextlib
from pathlib import Path

from aiohttp import web
from msgspec import Struct

from routerd.code.profile import Profile, profile
from routerd.code.report import describe, summarise
from routerd.code.repository import Repository
from routerd.code.summary import Detail, Summary
from routerd.daemon.api.endpoint import endpoint
from routerd.daemon.state import State
from routerd.errors import UserError

PROGRESS_SECONDS = 0.2

routes = web.RouteTableDef()


class Ask(Struct, frozen=True):
    path: str  # a folder in the repository
    subject: str = ""
    rebuild: bool = False


class Progress(Struct, frozen=True):
    ready: bool
    done: int
    total: int


@endpoint(routes, "/code/open")
async def open_repository(state: State, ask: Ask) -> Progress:
    """Catch up with the repository, or with `rebuild` parse it all anew."""
    repository = state.repositories.refresh(ask.path)
    if ask.rebuild:
        repository.restart(fresh=True)
    return await progress(state, ask)


@endpoint(routes, "/code/progress")
async def progress(state: State, ask: Ask) -> Progress:
    """Answers once the graph is ready, or after a moment."""
    repository = state.repositories.open(ask.path)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(repository.settled(), PROGRESS_SECONDS)
        return Progress(True, 0, 0)
    index = repository.index
    return Progress(False, index.done if index else 0, index.total if index else 0)


@endpoint(routes, "/code/summary")
async def summary(state: State, ask: Ask) -> Summary:
    repository = await _indexed(state, ask)
    for _ in range(2):  # a ranking that is under way may have begun before the last change
        await asyncio.wait([repository.rank()])
    return summarise(repository)


@endpoint(routes, "/code/detail")
async def detail(state: State, ask: Ask) -> Detail:
    return describe(await _indexed(state, ask), ask.subject, Path(ask.path))


@endpoint(routes, "/code/profile")
async def repository_profile(state: State, ask: Ask) -> Profile:
    return await profile(await _indexed(state, ask))


async def _indexed(state: State, ask: Ask) -> Repository:
    if not Path(ask.path).is_dir():
        raise UserError(f"{ask.path} is gone, or its name is not UTF-8. Rename it, or name another folder with --path.")
    repository = await state.repositories.ready(ask.path)
    if not repository.settings.max_files:
        raise UserError("indexing is off. Remove `max_files = 0` from [code] in the configuration.")
    if not repository.index:
        raise UserError(f"{repository.root} holds your home folder, so it is not indexed. Name a project with --path.")
    if repository.index.failed:
        raise UserError(" ".join(repository.index.problems))
    return repository
