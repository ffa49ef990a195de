"""The requests whose model the mod cannot set, and the daemon's choice for them.

They are all requests of a session in which mods are off, and the side calls that resend a conversation. The daemon is
told two ids and nothing else. Without its answer, a request keeps the model that it names.
"""

import time
from collections.abc import Mapping

import aiohttp
import msgspec

from routerd.gateway.body import Body, Json
from routerd.gateway.plan import Choice, Question
from routerd.routing.route import Route

ANSWER_SECONDS = 0.5
REST_SECONDS = 5.0  # after the daemon has failed to answer, so that a hung one does not delay every request
TURN_CLASSES = ("main", "subagent")


class Steering:
    def __init__(self, socket: str) -> None:
        timeout = aiohttp.ClientTimeout(total=ANSWER_SECONDS)
        self.session = aiohttp.ClientSession(connector=aiohttp.UnixConnector(socket), timeout=timeout)
        self.with_mod: set[str] = set()
        self.resting_until = 0.0

    async def route(self, headers: Mapping[str, str], body: Body) -> Route | None:
        session_id = headers.get("x-claude-code-session-id")
        if not session_id:
            return None
        kind = headers.get("x-claude-code-request-class") or _unmarked_class(await body.fields())
        in_turn = kind in TURN_CLASSES
        resends = kind == "compaction" or (kind == "auxiliary" and _resends_conversation(await body.fields()))
        if not (resends or (in_turn and session_id not in self.with_mod)):
            return None
        choice = await self._ask(Question(session_id, headers.get("x-claude-code-agent-id")))
        if choice.by_mod:
            self.with_mod.add(session_id)
        return None if in_turn and choice.by_mod else choice.route

    async def _ask(self, question: Question) -> Choice:
        if time.monotonic() >= self.resting_until:
            try:
                data = msgspec.json.encode(question)
                async with self.session.post("http://routerd/gateway/route", data=data) as response:
                    response.raise_for_status()
                    return msgspec.json.decode(await response.read(), type=Choice)
            except TimeoutError:
                self.resting_until = time.monotonic() + REST_SECONDS
            except (aiohttp.ClientError, msgspec.DecodeError):
                pass
        return Choice()


def _unmarked_class(fields: Json) -> str:
    """Claude Code 2.1.257 marks no request. A conversation is what offers the model a free choice of local tools."""
    offers = any("input_schema" in tool for tool in fields.get("tools") or ())
    return "main" if offers and (fields.get("tool_choice") or {}).get("type") != "tool" else "unknown"


def _resends_conversation(fields: Json) -> bool:
    """Titles and web searches hold no earlier reply, and permission checks, which must stay put, are not streamed."""
    return bool(fields.get("stream")) and any(message["role"] == "assistant" for message in fields.get("messages", ()))
