"""One folder that sessions work in: its settings, its index, and what they say about a prompt."""

import asyncio
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from routerd.code.cache import Cache
from routerd.code.critical import Critical
from routerd.code.facts import code_facts
from routerd.code.graph import Graph
from routerd.code.index import Index
from routerd.code.locate import FRAME, MAX_FILES, NAMED, Found, locate
from routerd.code.mentions import Mentions, read_mentions
from routerd.code.parsing.pool import Parsers
from routerd.code.paths import FOREIGN, join
from routerd.code.risk import Risks
from routerd.code.root import PROJECT_FILE
from routerd.code.scanning.changes import Scope
from routerd.code.settings import CodeSettings, ProjectSettings, read_project
from routerd.code.summary import RiskyFile
from routerd.errors import UserError
from routerd.routing.facts import CodeFacts

log = logging.getLogger(__name__)


class Repository:
    def __init__(self, root: Path, folder: Path, user: CodeSettings, cache: Cache, parsers: Parsers) -> None:
        self.root = root
        self.used_at = time.monotonic()
        self.index: Index | None = None
        self.settings_problem = ""
        self._subfolder = self.relative(str(folder)) or ""
        self._cache, self._parsers = cache, parsers
        self._project_stamp = 0
        self._closing: set[asyncio.Task[None]] = set()
        self.riskiest: tuple[RiskyFile, ...] = ()
        self.risks: Risks
        self._ranked = False
        self._ranking: asyncio.Task[None] | None = None
        self.configure(user)

    @property
    def graph(self) -> Graph:
        return self.index.graph if self.index else Graph()

    def configure(self, user: CodeSettings) -> None:
        self._user = user
        try:
            project, self.settings_problem = read_project(self.root), ""
        except UserError as error:
            project, self.settings_problem = ProjectSettings(), str(error)
            log.warning("%s", error)
        self.settings = project.over(user)
        self.critical = Critical(self.settings)
        self.indexable = self.settings.max_files > 0 and not Path.home().resolve().is_relative_to(self.root)
        if self.index and self.index.scope != self._scope():
            self.restart()
        self._forget_risks()

    def restart(self, fresh: bool = False) -> None:
        """Start to index, from the cache unless `fresh`."""
        if self.index:
            self._closing.add(task := asyncio.create_task(self.index.close()))
            task.add_done_callback(self._closing.discard)
        self.index = (
            Index(self.root, self._scope(), self._cache, self._parsers, self._changed, fresh)
            if self.indexable
            else None
        )
        self._forget_risks()

    async def settled(self) -> None:
        while index := self.index:
            await index.settled()
            if index is self.index:  # else the repository's settings changed meanwhile
                return

    async def close(self) -> None:
        if self._ranking:
            self._ranking.cancel()
        await asyncio.gather(*self._closing, *([self.index.close()] if self.index else []))
        self._forget_risks()

    def rank(self) -> asyncio.Task[None]:
        """Bring `riskiest` up to date in the background, if anything has changed."""

        async def rank(risks: Risks) -> None:
            self.riskiest = await risks.riskiest()

        if not self._ranking or (self._ranking.done() and not self._ranked):
            self._ranking, self._ranked = asyncio.create_task(rank(self.risks)), True
        return self._ranking

    def relative(self, path: str) -> str | None:
        """An absolute path from the root, or None if it lies outside."""
        prefix = f"{self.root}/".replace("//", "/")
        for resolve in (os.path.normpath, os.path.realpath):
            if "\0" not in path and (whole := f"{resolve(path)}/").startswith(prefix):
                return whole[len(prefix) : -1]
        return None

    def facts(self, folder: Path, prompt: str, recent: Sequence[str]) -> CodeFacts:
        subfolder = self.relative(str(folder)) or ""
        mentions = read_mentions(prompt)
        touched = list(dict.fromkeys(filter(None, map(self.relative, recent[:MAX_FILES]))))
        found = locate(self.graph, mentions, subfolder, touched)
        found = sorted([*found, *self._unindexed(mentions, subfolder)], key=lambda each: -each.score)[:MAX_FILES]
        facts = code_facts(found, mentions, self.risks, self.critical, self.settings.weights)
        if self.settings_problem:
            notice = f"{PROJECT_FILE} is ignored, and `routerctl graph` says why"
            return replace(facts, reason=f"{facts.reason}; {notice}".removeprefix("; "))
        return facts

    def _unindexed(self, mentions: Mentions, subfolder: str) -> list[Found]:
        """Named files that exist, but that the graph lacks because it is not ready or git ignores them."""
        written = [(path, NAMED * weight, "named") for path, weight in mentions.paths.items()]
        if not self.graph.files:
            written += [(path, FRAME * weight, "stack trace") for path, weight in mentions.frames.items()]
        found: dict[str, Found] = {}
        for path, score, why in written[: 2 * MAX_FILES]:
            places = [self.relative(path)] if path.startswith("/") else [join(subfolder, path), join("", path)]
            for place in filter(None, places):
                if place in self.graph.files or not FOREIGN.isdisjoint(place.split("/")):
                    break
                if not place.startswith("../") and os.path.isfile(f"{self.root}/{place}"):  # noqa: PTH113 - never raises
                    found.setdefault(place, Found(place, score, why))
                    break
        return list(found.values())

    def _scope(self) -> Scope:
        return Scope(bytes(self.root), self._subfolder, self.settings.ignore, self.settings.max_files)

    def _changed(self) -> None:
        stamp = file.stamp if (file := self.graph.files.get(PROJECT_FILE)) else 0
        if stamp != self._project_stamp:
            self._project_stamp = stamp
            self.configure(self._user)
        self._forget_risks()
        if not self.riskiest:
            self.rank()

    def _forget_risks(self) -> None:
        self._ranked = False
        notes, churn = (self.index.notes, self.index.churn) if self.index else ([], {})
        self.risks = Risks(self.graph, self.settings, self.critical, notes, churn)
