"""The lines of a Claude Code transcript, as far as routerd reads them. The format is internal, and checked on 2.1."""

import json
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct, field

from routerd.routing.usage import Usage
from routerd.surrogates import mended_json

Tokens = Annotated[int, Meta(ge=0, le=10**12)]

# Types of line that say nothing of cost or outcome. Any other that is not read is counted as unknown.
IGNORED = frozenset(
    (
        *("attachment", "progress", "summary", "queue-operation", "file-history-snapshot", "file-history-delta"),
        *("last-prompt", "mode", "permission-mode", "atis-latch", "tools-used", "call-started", "pr-link", "tag"),
        *("custom-title", "ai-title", "agent-name", "agent-color", "agent-setting", "worktree-state"),
    )
)
REQUEST_COPY = b'{"type":"api-request'  # large, and they have a `message` too


class Writes(Struct, gc=False):
    ephemeral_5m_input_tokens: Tokens | None = 0
    ephemeral_1h_input_tokens: Tokens | None = 0


class ApiUsage(Struct, gc=False):
    input_tokens: Tokens | None = 0
    output_tokens: Tokens | None = 0
    cache_read_input_tokens: Tokens | None = 0
    cache_creation_input_tokens: Tokens | None = None
    cache_creation: Writes | None = None

    def usage(self) -> Usage:
        writes = self.cache_creation or Writes()
        long = writes.ephemeral_1h_input_tokens or 0
        whole = self.cache_creation_input_tokens
        short = writes.ephemeral_5m_input_tokens or 0 if whole is None else max(whole - long, 0)
        return Usage(self.input_tokens or 0, self.output_tokens or 0, self.cache_read_input_tokens or 0, short, long)


class ModelTotal(Struct):
    usd: Annotated[float, Meta(ge=0, le=10**9)] = field(default=0, name="costUSD")


class ToolInput(Struct, gc=False):
    # Any tool may use these names, for anything.
    command: object = None
    file_path: object = None
    notebook_path: object = None


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: ToolInput | str | None = None
    tool_use_id: str = ""
    is_error: bool | None = False
    content: Raw = Raw(b'""')  # a tool's output, which is seldom needed


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] = ""
    stop_reason: str | None = None
    usage: ApiUsage | None = None


class Origin(Struct, gc=False):
    kind: str = ""


class Line(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    request_id: str | None = None
    timestamp: datetime | None = None
    session_id: str | None = None
    agent_id: str | None = None
    attribution_agent: str | None = None  # a subagent's type
    cwd: str | None = None
    origin: Origin | str | None = None
    interrupted_message_id: str | None = None
    message: Message | str | None = None
    effort: str | int | None = None
    is_sidechain: bool | None = False
    is_meta: bool | None = False
    is_compact_summary: bool | None = False
    is_api_error_message: bool | None = False
    prompt_id: str | None = None
    turn_prompt_id: str | None = None
    forked_from: object = None
    start_time: float = 0  # of a `cost-state`: when its count began, in milliseconds
    model_usage: dict[str, ModelTotal] | None = None

    @property
    def is_copy(self) -> bool:
        """Whether a fork brought this prompt over from another session. It then has the fork's own prompt id."""
        return bool(self.forked_from) or self.turn_prompt_id not in (None, self.prompt_id)

    @property
    def is_notification(self) -> bool:
        return isinstance(self.origin, Origin) and self.origin.kind == "task-notification"


_line = msgspec.json.Decoder(Line).decode
_content = msgspec.json.Decoder(str | list[Block]).decode


def decode(raw: bytes) -> Line:
    """Raises msgspec.ValidationError for JSON of another shape, and ValueError or RecursionError for what is torn."""
    try:
        return _line(raw)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeError):
        # msgspec refuses the half of an emoji that the client writes where it has cut a tool's output short.
        value = json.loads(raw.decode("utf-8-sig", errors="replace"))
        return _line(mended_json(value))


def text_of(content: str | list[Block]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.text for block in content if block.text and not block.text.startswith("<system-reminder>"))


def output_of(result: Block) -> str:
    try:
        return text_of(_content(result.content))
    except (msgspec.DecodeError, UnicodeError):
        return ""
