"""Share files out among parser processes. One stays running, so that a saved edit is read at once."""

import asyncio
import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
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
BATCH_TIMEOUT_SECONDS = 20
MAX_FAILURES = 5  # in a row, after which the parser itself is taken to be broken

Job = tuple[str, bytes]  # a path, and the digest that it had
Answers = asyncio.Queue[Iterable[tuple[Job, File | None]]]
Receiver = Callable[[str, File | None], None]

log = logging.getLogger(__name__)
_decoder: msgspec.msgpack.Decoder[list[File | None]] = msgspec.msgpack.Decoder(list[File | None])


class Parsers:
    def __init__(self) -> None:
        self._spare: list[Child] = []

    async def parse(self, root: Path, jobs: Sequence[Job], receive: Receiver) -> None:
        """Call `receive` with each path and its File, or None where the content is unchanged."""
        queue = deque(list(jobs[start : start + BATCH]) for start in range(0, len(jobs), BATCH))
        processes = min(math.ceil(len(jobs) / FILES_FOR_A_PROCESS), os.cpu_count() or 1, MAX_PROCESSES)
        answers: Answers = asyncio.Queue(MAX_PROCESSES)
        async with asyncio.TaskGroup() as group:
            for _ in range(processes):
                group.create_task(self._work(root, queue, answers, keep=len(jobs) < FILES_FOR_A_PROCESS))
            waiting, pace = len(jobs), Pace()
            while waiting:
                for (path, _), file in await answers.get():
                    receive(path, file)
                    waiting -= 1
                    await pace.breathe()

    async def prepare(self, languages: Iterable[Language]) -> None:
        """Have a process ready for these languages, some of whose queries take a third of a second to compile."""
        child = await self._take()
        for language in languages:
            child.send({"prepare": language})
        await self._give_back(child)

    async def close(self) -> None:
        while self._spare:
            await self._spare.pop().stop()

    async def _work(self, root: Path, queue: deque[list[Job]], answers: Answers, keep: bool) -> None:
        failures = 0
        while queue:
            child, reusable = await self._take(), False
            try:
                while queue:
                    child.send({"root": bytes(root), "batch": (batch := queue.popleft())})
                    async with asyncio.timeout(BATCH_TIMEOUT_SECONDS):
                        answer = await child.receive()
                    await answers.put(zip(batch, _decoder.decode(answer), strict=True))
                    failures = 0
                reusable = keep  # a process that has parsed a whole repository holds on to much memory
            except (EOFError, TimeoutError):
                if (failures := failures + 1) >= MAX_FAILURES:
                    raise
                if len(batch) > 1:  # alone, each will show whether it was the cause
                    queue.extendleft([job] for job in batch)
                else:
                    log.warning("%r could not be parsed, and is found by its path alone", batch[0][0])
                    await answers.put([(batch[0], describe(batch[0][0], b"", Outline()))])
            finally:
                await (self._give_back(child) if reusable else child.stop())

    async def _take(self) -> Child:
        self._spare = [child for child in self._spare if child.alive]
        return self._spare.pop() if self._spare else await Child.start("routerd.code.parsing.parser")

    async def _give_back(self, child: Child) -> None:
        if self._spare:
            await child.stop()
        else:
            self._spare.append(child)
