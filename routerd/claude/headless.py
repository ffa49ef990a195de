"""`claude -p` with streamed JSON: its command line, and what its lines mean."""

import glob
from pathlib import Path

import msgspec
from msgspec import Struct

from routerd.claude.transcript_lines import Message, Origin, ToolInput
from routerd.home import claude_folder
from routerd.routing.route import Route

STREAMED = ("-p", "--output-format", "stream-json", "--verbose")
OUT_OF_BUDGET, OUT_OF_TURNS = "error_max_budget_usd", "error_max_turns"


class Denial(Struct):
    tool_name: str


class Event(Struct):
    type: str
    subtype: str = ""
    message: Message | str | None = None
    content: object = None
    text: object = None
    # A `result` has the rest. An API error has the subtype "success", and a denied tool is no error at all.
    is_error: bool = False
    result: str = ""
    errors: list[str] = []
    total_cost_usd: float = 0  # of the whole process so far
    permission_denials: list[Denial] = []
    origin: Origin | None = None

    @property
    def said(self) -> str:
        return self.result or "; ".join(self.errors)

    @property
    def answers_a_prompt(self) -> bool:
        """A background task's report makes a turn too."""
        return self.type == "result" and not (self.origin and self.origin.kind == "task-notification")

    @property
    def notice(self) -> str:
        """A line that the mod or a hook has for the user."""
        line = self.text or self.content if self.type == "system" else ""
        return line if isinstance(line, str) and self.subtype in ("ui_log", "informational") else ""

    @property
    def tool_calls(self) -> list[str]:
        blocks = self.message.content if self.type == "assistant" and isinstance(self.message, Message) else []
        calls = []
        for block in [] if isinstance(blocks, str) else blocks:
            given = block.input if isinstance(block.input, ToolInput) else ToolInput()
            calls += [f"{block.name} {given.file_path or given.command or ''}".strip()] * (block.type == "tool_use")
        return calls


def decode(line: bytes) -> Event | None:
    """None for a line that is not JSON, which is the client's own complaint."""
    try:
        return msgspec.json.decode(line, type=Event)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return Event("unknown") if line.startswith(b'{"') else None


def user_line(text: str) -> bytes:
    return msgspec.json.encode({"type": "user", "message": {"role": "user", "content": text}}) + b"\n"


def route_flags(route: Route) -> list[str]:
    return ["--model", route.model, *(["--effort", route.effort] if route.effort else [])]


def transcript_of(session: str) -> Path | None:
    return next(claude_folder().glob(f"projects/*/{glob.escape(session)}.jsonl"), None)
