"""Share files out among parser processes. One stays running, so that a saved edit is read at once."""

import asyncio
import logging
import os
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from routerd.code.child import Child
from routerd.code.languages import Language
from routerd.code.outline import File, Outline
from routerd.code.pace import Pace
from routerd.code.words import describe

BATCH = 48
MAX_PROCESSES = 4
FILES_FOR_A_PROCESS = 150  # fewer do not repay starting another
FILE_TIMEOUT_SECONDS = 20
MAX_FAILURES = 5  # in a row, after which the parser itself is taken to be broken

Job = tuple[str, bytes]  # a path, and the digest that it had
Receiver = Callable[[str, File | None], None]

log = logging.getLogger(__name__)
_decoder: msgspec.msgpack.Decoder[File | None] = msgspec.msgpack.Decoder(File | None)


class Parsers:
    def __init__(self) -> None:
        self._spare: list[Child] = []

    async def parse(self, root: Path, jobs: Iterable[Job], receive: Receiver) -> None:
        """Call `receive` with each path and its File, or None where the content is unchanged."""
        queue = deque(jobs)
        small = len(queue) < FILES_FOR_A_PROCESS
        processes = min(1 + len(queue) // FILES_FOR_A_PROCESS, os.cpu_count() or 1, MAX_PROCESSES, len(queue))
        pace = Pace()
        async with asyncio.TaskGroup() as group:
            for _ in range(processes):
                group.create_task(self._work(root, queue, receive, pace, keep=small))

    async def prepare(self, languages: Iterable[Language]) -> None:
        """Have a process ready for these languages, some of whose queries take a third of a second to compile."""
        child = await self._take()
        for language in languages:
            child.send({"prepare": language})
        await self._give_back(child)

    async def close(self) -> None:
        while self._spare:
            await self._spare.pop().stop()

    async def _work(self, root: Path, queue: deque[Job], receive: Receiver, pace: Pace, keep: bool) -> None:
        failures = 0
        while queue:
            child, batch, reusable = await self._take(), deque[Job](), False
            try:
                while queue:
                    batch.extend(queue.popleft() for _ in range(min(BATCH, len(queue))))
                    child.send({"root": bytes(root), "batch": list(batch)})
                    while batch:
                        async with asyncio.timeout(FILE_TIMEOUT_SECONDS):
                            answer = await child.receive()
                        receive(batch.popleft()[0], _decoder.decode(answer))
                        failures = 0
                        await pace.breathe()
                reusable = keep  # a process that has parsed a whole repository holds on to much memory
            except (EOFError, TimeoutError):
                if (failures := failures + 1) >= MAX_FAILURES:
                    raise
                path, _ = batch.popleft()
                log.warning("%r could not be parsed, and is found by its path alone", path)
                receive(path, describe(path, b"", Outline()))
                queue.extend(batch)
            finally:
                await (self._give_back(child) if reusable else child.stop())

    async def _take(self) -> Child:
        self._spare = [child for child in self._spare if child.alive]
        return self._spare.pop() if self._spare else await Child.start("parser")

    async def _give_back(self, child: Child) -> None:
        if self._spare:
            await child.stop()
        else:
            self._spare.append(child)
