"""Keep one repository's graph current: load it, follow its scanner, parse what changed, link, and save."""

import asyncio
import logging
import time
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import msgspec

from routerd.code.cache import Cache
from routerd.code.child import Child
from routerd.code.graph import Graph
from routerd.code.imports.linking import relink
from routerd.code.languages import language_of
from routerd.code.notes import Note
from routerd.code.outline import File, Outline
from routerd.code.pace import Pace
from routerd.code.parsing.pool import FILES_FOR_A_PROCESS, Parsers
from routerd.code.root import main_root
from routerd.code.scanning.changes import Changes, Scope

SAVE_AFTER_SECONDS = 30  # of quiet
SAVE_SOON_SECONDS = 1  # after a large change, which would be slow to make again
PREPARED_LANGUAGES = 3

log = logging.getLogger(__name__)
_decoder = msgspec.msgpack.Decoder(Changes)


class Index:
    def __init__(
        self, root: Path, scope: Scope, cache: Cache, parsers: Parsers, changed: Callable[[], None], fresh: bool = False
    ) -> None:
        self.graph = Graph()  # empty until it is whole
        self.churn: dict[str, int] = {}
        self.notes: list[Note] = []
        self.problems: list[str] = []
        self.watches = self.done = self.total = 0
        self.ready = False
        self.started_at = time.monotonic()
        self.scope = scope
        self._root, self._cache, self._parsers, self._changed = root, cache, parsers, changed
        self._scanner: Child | None = None
        self._reports: asyncio.Queue[Changes] = asyncio.Queue()
        self._asked = self._answered = 0
        self._busy = True
        self._progress = asyncio.Event()
        self._save_after: float | None = None
        self._task = asyncio.create_task(self._run(fresh))
        self._task.add_done_callback(lambda _: self._progress.set())

    @property
    def failed(self) -> bool:
        return self._task.done()

    def catch_up(self) -> None:
        """Ask for every change made so far. While the first report or another is still to come, that one serves."""
        if self._scanner and self.ready and self._asked - self._answered < 2:
            self._asked += 1
            self._scanner.send(self._asked)

    async def settled(self) -> None:
        """Wait until the graph has every change seen so far, or indexing has failed."""
        asked, catching_up = self._asked, self._busy
        while not self.failed and (catching_up or self._answered < asked):
            await self._progress.wait()
            catching_up = False

    async def close(self) -> None:
        whole = not self._busy
        self._task.cancel()
        await asyncio.wait([self._task])
        if whole and self._save_after is not None:
            await self._cache.save(self._root, self.graph)
        # The task's traceback holds the graph in a cycle, and the collector, which cannot see its size, seldom runs.
        try:
            self._task.result()
        except asyncio.CancelledError as cancelled:
            traceback.clear_frames(cancelled.__traceback__)
        self.graph = Graph()

    async def _run(self, fresh: bool) -> None:
        try:
            scanner = self._scanner = await Child.start("routerd.code.scanning.scanner")
            scanner.send(self.scope)
            async with asyncio.TaskGroup() as group:
                group.create_task(self._listen(scanner))
                await self._follow(Graph() if fresh else await self._saved())
        except Exception:
            log.exception("indexing %s failed", self._root)
            self.problems = [f"Indexing {self._root} failed. See `routerd logs`, then run `routerctl graph --rebuild`."]
            self.watches = 0
        finally:
            if self._scanner:
                await self._scanner.stop()

    async def _saved(self) -> Graph:
        """A new worktree starts from the graph of its main repository."""
        return await self._cache.load(self._root) or await self._cache.load(main_root(self._root)) or Graph()

    async def _listen(self, scanner: Child) -> None:
        pace = Pace()
        while True:
            self._reports.put_nowait(_decoder.decode(await scanner.receive()))
            await pace.breathe()

    async def _follow(self, graph: Graph) -> None:
        stamps = dict.fromkeys(graph.files, 0)  # a saved file is gone unless the first report lists it
        changed = True
        while True:
            try:
                async with asyncio.timeout(self._save_after):
                    report = await self._reports.get()
            except TimeoutError:
                await self._cache.save(self._root, graph)
                self._save_after = None
                continue
            self._busy = True
            stamps |= report.stamps
            changed |= bool(stamps) or report.churn not in (None, self.churn) or report.notes not in (None, self.notes)
            self.churn = self.churn if report.churn is None else report.churn
            self.notes = self.notes if report.notes is None else report.notes
            if report.more or not self._reports.empty():
                continue
            self.watches, self.problems = report.watches, report.problems
            await self._apply(graph, stamps)
            first = not self.ready
            self.graph, self.ready, self._busy, self._answered, stamps = graph, True, False, report.answers, {}
            if changed:
                self._changed()
            changed = False
            self._progress.set()
            self._progress = asyncio.Event()
            if first or self.total >= FILES_FOR_A_PROCESS:
                await self._prepare_parser()

    async def _apply(self, graph: Graph, stamps: dict[str, int]) -> None:
        before: dict[str, Outline | None] = {}
        jobs, pace = [], Pace()
        for path, stamp in stamps.items():
            old = graph.files.get(path)
            if old and not stamp:
                before[path] = old.outline
                graph.remove(path)
            elif stamp and not (old and old.stamp == stamp):
                jobs.append((path, old.digest if old else b""))
            await pace.breathe()

        def receive(path: str, file: File | None) -> None:
            if file:
                before[path] = graph.files[path].outline if path in graph.files else None
                graph.add(file)
            graph.files[path].stamp = stamps[path]
            self.done += 1

        self.done, self.total = 0, len(jobs)
        await self._parsers.parse(self._root, jobs, receive)
        await relink(graph, before)
        if before or jobs:
            self._save_after = (
                SAVE_SOON_SECONDS if len(jobs) >= FILES_FOR_A_PROCESS else self._save_after or SAVE_AFTER_SECONDS
            )

    async def _prepare_parser(self) -> None:
        languages = Counter(filter(None, map(language_of, list(self.graph.files)[:: len(self.graph.files) // 500 + 1])))
        if languages:
            await self._parsers.prepare(language for language, _ in languages.most_common(PREPARED_LANGUAGES))
