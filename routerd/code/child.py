"""A child process of the daemon, which ends when its standard input closes.

Listing, watching and parsing all hold the interpreter's lock for long stretches, and a grammar can crash or hang on a
stranger's file, so none of them runs in the daemon.
"""

import asyncio
import contextlib
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from typing import Self

from routerd.code.frames import HEADER, frame


class Child:
    def __init__(self, process: Process) -> None:
        self._process = process

    @classmethod
    async def start(cls, module: str) -> Self:
        # -P and a neutral folder: no module is ever imported from a repository.
        command = (sys.executable, "-P", "-m", module)
        return cls(await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, cwd="/", process_group=0))

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    def send(self, value: object) -> None:
        assert self._process.stdin
        self._process.stdin.write(frame(value))

    async def receive(self) -> bytes:
        """The next frame. Raises EOFError if the child has ended."""
        assert self._process.stdout
        size = int.from_bytes(await self._process.stdout.readexactly(HEADER))
        return await self._process.stdout.readexactly(size)

    async def stop(self) -> None:
        if self.alive:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)  # the group, for any git that it is waiting on
        await self._process.communicate(b"")
