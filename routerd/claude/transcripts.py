"""Reading Claude Code's transcripts as exchanges: a prompt, with the responses and tool calls that followed it."""

import math
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Literal

from msgspec import Struct, ValidationError

from routerd.claude.events import NOTIFICATION
from routerd.claude.transcript_lines import (
    IGNORED,
    REQUEST_COPY,
    Line,
    Message,
    ToolInput,
    decode,
    output_of,
    text_of,
)
from routerd.routing.route import EFFORTS, Route
from routerd.routing.usage import Usage

MAX_LINE_BYTES = 64 << 20
OUTPUT_HEAD, OUTPUT_TAIL = 600, 4000  # the characters kept of a command's output
REPLY_TAIL = 1000
YEARS = range(2000, 3000)

_COMMAND = re.compile(
    r"<command-name>(.{0,200}?)</command-name>(?:.{0,500}?<command-args>(.*)</command-args>)?", re.DOTALL
)
_LOCAL_OUTPUT = ("<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>")


class Response(Struct, gc=False):
    id: str
    at: float
    route: Route
    usage: Usage
    complete: bool  # if not, its last line is missing, and its output is undercounted


class ToolCall(Struct, gc=False):
    name: str
    command: str | None
    path: str | None
    at: float = 0  # when its result came, if it did
    failed: bool = False
    output: str = ""  # only for a command or a failure


class Exchange(Struct):
    id: str  # made from its first response's, so it is the same in every file that repeats it
    at: float
    session: str
    agent: str | None
    folder: str
    prompt: str = ""
    entry: Literal["typed", "slash", "notification", "subagent"] = "notification"
    agent_type: str = ""
    has_image: bool = False
    copied: bool = False  # a fork brought it over from another session
    chose_route: bool = False  # the user ran /model or /effort just before
    responses: dict[str, Response] = {}
    tools: dict[str, ToolCall] = {}
    reply: str = ""  # the end of the last answer
    until: float = 0
    ending: Literal["answer", "interrupted", "error"] | None = None
    compacted: bool = False

    @property
    def first(self) -> Response:
        return next(iter(self.responses.values()))


class Bill(Struct):
    """The client's own running count, which it writes as it exits. A resumed or forked session carries it on."""

    began: float
    usd: dict[str, float]  # by model
    until: float = math.inf  # when the session was next used


class Transcript:
    """One file. Each `read` goes on from where the last one stopped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.skipped: Counter[str] = Counter()  # lines that are "torn", "unknown" or "older"
        self.bills: list[Bill] = []
        named = Path(str(path).encode(errors="replace").decode())  # an id must be text, which a file's name need not be
        self._session = main_file(named).stem
        self._agent = None if main_file(named) == named else named.stem.removeprefix("agent-")
        self._offset = 0
        self._at = 0.0  # of the latest line that had a time
        self._asked: dict[str | None, Exchange] = {}  # by agent: a prompt that has had no response yet
        self._open: dict[str | None, Exchange] = {}
        self._chose_route = False

    def read(self) -> Iterator[Exchange]:
        """Exchanges that had a response, oldest first. The latest may still grow, so the next read gives it again."""
        with self.path.open("rb", buffering=1 << 20) as file:
            file.seek(self._offset)
            while raw := file.readline(MAX_LINE_BYTES):
                line = None if raw.startswith(REQUEST_COPY) or raw.isspace() else self._decode(raw)
                if not line and not raw.endswith(b"\n") and len(raw) < MAX_LINE_BYTES:
                    break  # the client may be in the middle of writing it
                self._offset += len(raw)
                if line and line.type not in IGNORED and (closed := self._take(line)):
                    yield closed
        yield from self._open.values()

    def _decode(self, raw: bytes) -> Line | None:
        try:
            return decode(raw)
        except ValidationError:
            self.skipped["unknown"] += 1
        except (ValueError, RecursionError):
            self.skipped["torn"] += 1
        return None

    def _take(self, line: Line) -> Exchange | None:
        """Follow one line. Returns the exchange that it puts in the past, if any."""
        agent = line.agent_id or self._agent or ("sidechain" if line.is_sidechain else None)
        if line.type == "cost-state":
            if line.model_usage:
                self.bills.append(Bill(line.start_time / 1000, {name: it.usd for name, it in line.model_usage.items()}))
        elif line.type == "system":
            if exchange := self._open.get(agent):
                exchange.compacted |= line.subtype == "compact_boundary"
                if line.subtype == "turn_duration":
                    exchange.ending = exchange.ending or "answer"
                    return self._open.pop(agent)
        elif line.type not in ("user", "assistant"):
            self.skipped["unknown"] += not line.type.startswith("api-request")
        elif (line.timestamp and line.timestamp.year not in YEARS) or not isinstance(line.message, Message):
            self.skipped["older"] += 1
        elif line.type == "user":
            self._user(line, line.message, self._time(line), agent)
        else:
            return self._assistant(line, line.message, self._time(line), agent)
        return None

    def _time(self, line: Line) -> float:
        self._at = line.timestamp.timestamp() if line.timestamp else self._at or self.path.stat().st_mtime
        return self._at

    def _user(self, line: Line, message: Message, at: float, agent: str | None) -> None:
        exchange = self._open.get(agent)
        blocks = [] if isinstance(message.content, str) else message.content
        results = [block for block in blocks if block.type == "tool_result"]
        for result in results:
            if exchange and (call := exchange.tools.get(result.tool_use_id)):
                call.at, call.failed, exchange.until = at, bool(result.is_error), at
                output = output_of(result) if call.command or call.failed else ""
                call.output = output[:OUTPUT_HEAD] + output[OUTPUT_HEAD:][-OUTPUT_TAIL:]
        if results or line.is_meta or line.is_compact_summary:
            return
        for bill in takewhile(lambda bill: bill.until == math.inf, reversed(self.bills)):
            bill.until = at
        text = text_of(message.content)
        if line.interrupted_message_id or text.startswith("[Request interrupted by user"):
            if not self._asked.pop(agent, None) and exchange:
                exchange.ending, exchange.until = "interrupted", at
        elif text.startswith(_LOCAL_OUTPUT):
            self._asked.pop(agent, None)  # a built-in command, which the model does not answer
        else:
            asked = self._asked[agent] = self._begin(line, at, agent)
            asked.prompt, asked.has_image = text, any(block.type == "image" for block in blocks)
            if command := text.startswith("<command-") and _COMMAND.search(text):
                asked.prompt = f"{command[1]} {command[2] or ''}".strip()
                self._chose_route |= command[1] in ("/model", "/effort")
            if not (agent or line.is_notification or text.startswith(NOTIFICATION)):
                asked.entry = "slash" if command else "typed"

    def _assistant(self, line: Line, message: Message, at: float, agent: str | None) -> Exchange | None:
        exchange = closed = self._open.get(agent)
        if message.model == "<synthetic>" or line.is_api_error_message:
            if not self._asked.pop(agent, None) and exchange and line.is_api_error_message:
                exchange.ending, exchange.until = "error", at
            return None
        id = message.id or line.request_id or line.uuid
        if not (id and message.model and message.usage):
            self.skipped["older"] += 1
            return None
        if not exchange or (agent in self._asked and id not in exchange.responses):
            asked = self._asked.pop(agent, None)
            exchange = self._open[agent] = asked or self._begin(line, at, agent)
            exchange.id = str(uuid.uuid5(uuid.NAMESPACE_OID, id))
            exchange.agent_type = line.attribution_agent or ""
            exchange.chose_route, self._chose_route = self._chose_route, False
        earlier = exchange.responses.get(id)
        # A response has a line for each content block, and only the last may have its final size.
        if not earlier or (message.usage.output_tokens or 0) >= earlier.usage.output:
            route = Route(message.model, str(line.effort) if line.effort in EFFORTS else None)
            complete = message.stop_reason is not None
            exchange.responses[id] = Response(id, at, route, message.usage.usage(), complete)
        exchange.until = at
        exchange.ending = "answer" if message.stop_reason == "end_turn" else None
        for block in () if isinstance(message.content, str) else message.content:
            if block.type == "tool_use":
                given = block.input if isinstance(block.input, ToolInput) else ToolInput()
                path = _text(given.file_path or given.notebook_path)
                exchange.tools[block.id] = ToolCall(block.name, _text(given.command), path)
            elif block.text:
                exchange.reply = block.text[-REPLY_TAIL:]
        return None if closed is exchange else closed

    def _begin(self, line: Line, at: float, agent: str | None) -> Exchange:
        exchange = Exchange("", at, line.session_id or self._session, agent, line.cwd or "", copied=line.is_copy)
        if agent:
            exchange.entry = "subagent"
        return exchange


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def main_file(path: Path) -> Path:
    """The transcript of the session that a file belongs to: a subagent's lies in SESSION/subagents/."""
    session, inside, _ = str(path).rpartition("/subagents/")
    return Path(f"{session}.jsonl") if inside and path.name.startswith("agent-") else path


def files_of(main: Path) -> list[Path]:
    """A session's transcript, and then its subagents'."""
    return [main, *sorted(main.with_suffix("").glob("subagents/**/*.jsonl"))]
