"""The repositories that sessions are working in. Everything here is called on the daemon's loop."""

import asyncio
import os
import time
from collections.abc import Sequence
from pathlib import Path

from routerd.code.cache import Cache
from routerd.code.parsing.pool import Parsers
from routerd.code.report import summarise
from routerd.code.repository import Repository
from routerd.code.root import project_root
from routerd.code.settings import CodeSettings
from routerd.code.summary import Summary
from routerd.routing.facts import CodeFacts

MAX_FOLDERS = 1000  # whose roots are remembered
ROOT_SECONDS = 10  # for which one is, since `git init` can change it
BUSY_SECONDS = 120  # since a repository was last used
RETRY_SECONDS = 60  # after indexing has failed


class Repositories:
    def __init__(self, cache_folder: Path, settings: CodeSettings) -> None:
        self._cache = Cache(cache_folder)
        self._parsers = Parsers()
        self._settings = settings
        self._open: dict[Path, Repository] = {}
        self._roots: dict[Path | str, tuple[Path, Path, float]] = {}
        self._dropping: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None

    def configure(self, settings: CodeSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            for repository in self._open.values():
                repository.configure(settings)
            self._drop_unused()

    def refresh(self, folder: Path | str) -> Repository:
        """Ask for every change made so far, which `settled` then waits for."""
        self._roots.pop(folder, None)
        repository, _ = self._find(folder, insist=True)
        if repository.index and repository.index.failed:
            repository.restart()
        elif repository.index:
            repository.index.catch_up()
        return repository

    def open(self, folder: Path | str) -> Repository:
        """The folder's repository. If it is new, it is indexed and watched in the background."""
        return self._find(folder)[0]

    def facts(self, folder: Path | str, prompt_text: str, recent: Sequence[str] = ()) -> CodeFacts:
        """What is known now, without waiting. `recent` is absolute paths that the session touched, newest first."""
        repository, real_folder = self._find(folder)
        return repository.facts(real_folder, prompt_text, recent)

    def is_critical(self, folder: Path | str, path: str) -> bool:
        repository, real_folder = self._find(folder)
        relative = repository.relative(str(real_folder / path))
        return bool(relative and repository.risks.of(relative).critical)

    async def ready(self, folder: Path | str) -> Repository:
        """Wait until the graph holds every change seen so far."""
        repository, _ = self._find(folder, insist=True)
        await repository.settled()
        return repository

    def summaries(self) -> list[Summary]:
        return [summarise(repository) for repository in self._open.values()]

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        for repository in list(self._open.values()):
            self._drop(repository)
        await asyncio.gather(*self._dropping)

    def _find(self, folder: Path | str, insist: bool = False) -> tuple[Repository, Path]:
        now = time.monotonic()
        if folder not in self._roots or self._roots[folder][2] < now:
            if len(self._roots) >= MAX_FOLDERS:
                self._roots.clear()
            real = Path(os.path.realpath(str(folder).partition("\0")[0]))
            self._roots[folder] = project_root(real), real, now + ROOT_SECONDS
        root, real, _ = self._roots[folder]
        if new := root not in self._open:
            self._open[root] = Repository(root, real, self._settings, self._cache, self._parsers)
        repository = self._open[root]
        repository.used_at = now
        if index := repository.index:
            start = index.failed and now > index.started_at + RETRY_SECONDS
        else:
            start = repository.indexable and (insist or self._has_room(now))
        if start:
            repository.restart()
        if start or new:
            self._drop_unused()
        return repository, real

    def _has_room(self, now: float) -> bool:
        """Busy repositories keep their graphs, or more of them than the limit would push each other out in turn."""
        busy = sum(bool(each.index) and each.used_at > now - BUSY_SECONDS for each in self._open.values())
        return busy < self._settings.max_repositories

    def _drop_unused(self) -> None:
        """Drop the idle and the surplus, and come back when the next may have become idle."""
        idle_seconds = self._settings.idle_minutes * 60
        graphs = 0
        for rank, repository in enumerate(sorted(self._open.values(), key=lambda each: -each.used_at)):
            graphs += bool(repository.index)
            surplus = rank >= MAX_FOLDERS or (repository.index and graphs > self._settings.max_repositories)
            if surplus or repository.used_at + idle_seconds <= time.monotonic():
                self._drop(repository)
        if self._timer:
            self._timer.cancel()
        if self._open:
            due = min(repository.used_at for repository in self._open.values()) + idle_seconds
            self._timer = asyncio.get_running_loop().call_later(due - time.monotonic(), self._drop_unused)

    def _drop(self, repository: Repository) -> None:
        async def drop() -> None:
            await repository.close()
            if not self._open:
                await self._parsers.close()

        del self._open[repository.root]
        self._dropping.add(task := asyncio.create_task(drop()))
        task.add_done_callback(self._dropping.discard)
