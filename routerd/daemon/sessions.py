"""The live sessions. Each is saved to a small file, so that pins and warm caches outlive the daemon."""

import asyncio
import hashlib
import logging
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from routerd import files
from routerd.daemon.conversation import Conversation
from routerd.home import Home
from routerd.ledger.records import Verdict
from routerd.routing.account import Account
from routerd.routing.route import Route

IN_MEMORY = 128
KEPT_SECONDS = 90 * 86400  # longer than Claude Code keeps a session to resume
LIVE_SECONDS = 3600
GATHER_SECONDS = 0.1

Saved = TypeVar("Saved")
log = logging.getLogger(__name__)


class Sessions:
    def __init__(self, home: Home) -> None:
        self._folder = home.sessions
        self._account_file = home.data / "account.json"
        self.account = self._saved_account = _read(self._account_file, Account) or Account()
        self._conversations: OrderedDict[str, Conversation] = OrderedDict()
        self._unsaved: dict[str, Conversation] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._writer = ThreadPoolExecutor(1, "sessions")
        self._pruned_at = 0.0

    def find(self, id: str) -> Conversation | None:
        conversation = self._conversations.get(id) or self._unsaved.get(id)
        if not conversation and (conversation := _read(self._file(id), Conversation)):
            conversation.explained_usd = None  # requests may have been recorded since it was saved
            if turn := conversation.running.get(""):
                conversation.last = turn
            self._hold(conversation)
        return conversation

    def open(self, id: str) -> Conversation:
        """A session that is about to change. It is saved a moment later."""
        conversation = self.find(id) or Conversation(id)
        conversation.active_at = time.time()
        self._hold(conversation)
        self._unsaved[id] = conversation
        self._timer = self._timer or asyncio.get_running_loop().call_later(GATHER_SECONDS, self.save)
        return conversation

    def live(self) -> list[Conversation]:
        """The sessions that are open and were heard from lately, the latest first."""
        since = time.time() - LIVE_SECONDS
        return [each for each in reversed(self._conversations.values()) if not each.ended and each.active_at > since]

    def busy(self) -> bool:
        """Whether a turn is under way."""
        return any(conversation.running for conversation in self.live())

    def current(self, id: str, agent: str | None = None) -> Route | None:
        conversation = self.find(id)
        if not conversation:
            return None
        turn = conversation.running.get(agent) if agent else conversation.last
        return turn.route if turn and (turn.decision.basis != "untouched" or conversation.mode == "mod") else None

    def mode(self, id: str) -> str | None:
        return conversation.mode if (conversation := self.find(id)) else None

    def judged(self, id: str, turn: str, verdict: Verdict) -> None:
        """A verdict on a session's latest turn shapes its next route."""
        if (conversation := self.find(id)) and conversation.last and conversation.last.id == turn:
            self.open(id).session = conversation.session.judged(failed=verdict == "bad")

    def save(self) -> asyncio.Future[None]:
        """Write what has changed, off the loop. Await it before confirming a choice to the user."""
        if self._timer:
            self._timer.cancel()
        contents = {self._file(id): msgspec.json.encode(each) for id, each in self._unsaved.items()}
        if self.account != self._saved_account:
            contents[self._account_file] = msgspec.json.encode(self.account)
        self._timer, self._unsaved, self._saved_account = None, {}, self.account
        return asyncio.get_running_loop().run_in_executor(self._writer, self._write, contents)

    async def close(self) -> None:
        await self.save()
        self._writer.shutdown()

    def _hold(self, conversation: Conversation) -> None:
        self._conversations[conversation.id] = conversation
        self._conversations.move_to_end(conversation.id)
        if len(self._conversations) > IN_MEMORY:
            self._conversations.popitem(last=False)

    def _file(self, id: str) -> Path:
        # The id comes from a client, so it is not trusted as a file name.
        return self._folder / f"{hashlib.sha256(id.encode()).hexdigest()[:32]}.json"

    def _write(self, contents: dict[Path, bytes]) -> None:
        try:
            for path, content in contents.items():
                files.write(path, content)
            if (now := time.time()) - self._pruned_at > 86400:
                self._pruned_at = now
                for path in self._folder.iterdir():
                    if now - path.stat().st_mtime > KEPT_SECONDS:
                        path.unlink()
        except OSError as error:
            log.error("Could not save a session: %s", error)


def _read(path: Path, kind: type[Saved]) -> Saved | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=kind)
    return None
