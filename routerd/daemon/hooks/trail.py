"""What hook mode holds of a session between two hooks. It has prompt text, so it stays in memory."""

import asyncio
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from routerd.claude import events
from routerd.claude.transcripts import Exchange, Transcript
from routerd.daemon.conversation import LiveTurn
from routerd.daemon.sessions import IN_MEMORY
from routerd.routing.decision import Decision
from routerd.routing.facts import Prompt
from routerd.routing.route import Route

POLL_SECONDS = 0.02
MAX_SPAWNS = 64

cleared: dict[str, str] = {}  # by launch: the session that /clear has just ended, which the next one's hooks omit


@dataclass(frozen=True)
class Spawn:
    """An Agent call that has been routed, and whose subagent has no id yet."""

    at: float
    prompt: Prompt
    decision: Decision
    default: Route


@dataclass
class Trail:
    client: events.Client | None = None
    prompt_id: str | None = None
    reply: str = ""  # the end of the last answer
    shown: Route | None = None  # the session's own route, as the status line last had it
    told_mode: bool = False
    stopped: LiveTurn | None = None  # the conversation's latest turn to have had a stop hook
    since: dict[str, float] = field(default_factory=dict)  # by agent: where the part that is not recorded begins
    spawns: dict[str, Spawn] = field(default_factory=dict)  # by the call's id, oldest first
    settling: dict[asyncio.Task[None], str] = field(default_factory=dict)  # each with its agent, or ""
    _main: Transcript | None = None
    _reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    _unrecorded: dict[str, Exchange] = field(default_factory=dict)

    def expect(self, call: str, spawn: Spawn) -> None:
        self.spawns[call] = spawn
        if len(self.spawns) > MAX_SPAWNS:  # calls that were denied start nothing
            del self.spawns[next(iter(self.spawns))]

    def claim(self, call: str | None, kind: str) -> Spawn | None:
        """A subagent's spawn: by its call, or else the oldest of its kind, if it makes no difference which."""
        if call in self.spawns:
            return self.spawns.pop(call)
        alike = {id: spawn for id, spawn in self.spawns.items() if spawn.prompt.agent_type == kind}
        choices = {(spawn.decision.route, spawn.decision.basis) for spawn in alike.values()}
        return self.spawns.pop(next(iter(alike))) if len(choices) == 1 else None

    async def settled(self, seconds: float, *, subagents: bool = False) -> None:
        if tasks := [task for task, agent in self.settling.items() if subagents or not agent]:
            await asyncio.wait(tasks, timeout=seconds)

    async def exchanges(self, path: Path, agent: str | None, since: float, seconds: float) -> list[Exchange]:
        """One thread's exchanges that went on after `since`. Waits `seconds` for the last to have an ending."""
        if not agent and (not self._main or self._main.path != path):
            self._main = Transcript(path)
        transcript = self._main if self._main and not agent else Transcript(path)
        # Each exchange is read once, and the main thread's may belong to a later turn than the one that asks.
        found = {} if agent else self._unrecorded
        deadline = time.monotonic() + seconds
        async with nullcontext() if agent else self._reading:
            while True:
                found |= await asyncio.to_thread(_read, transcript, agent, since)
                for id in [id for id, exchange in found.items() if exchange.until <= since]:
                    del found[id]
                latest = list(found.values())
                if (latest and latest[-1].ending) or time.monotonic() >= deadline:
                    return latest
                await asyncio.sleep(POLL_SECONDS)


def _read(transcript: Transcript, agent: str | None, since: float) -> dict[str, Exchange]:
    with suppress(OSError):
        if transcript.path.is_file():
            return {each.id: each for each in transcript.read() if each.agent == agent and each.until > since}
    return {}


@lru_cache(maxsize=IN_MEMORY)
def trail_of(session: str) -> Trail:
    return Trail()
