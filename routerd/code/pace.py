"""The graph is changed on the daemon's loop, in slices, so that a decision never waits long and needs no lock."""

import asyncio
import time

SLICE_SECONDS = 0.0003


class Pace:
    def __init__(self) -> None:
        self._until = time.monotonic() + SLICE_SECONDS

    async def breathe(self) -> None:
        """Let other work run if this slice is used up."""
        if time.monotonic() > self._until:
            await asyncio.sleep(0)
            self._until = time.monotonic() + SLICE_SECONDS
