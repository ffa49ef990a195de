"""A provider's reply, reduced to what Claude will accept when the client sends it back as history.

Anthropic refuses thinking that it did not sign, blank text, a call with no name, and tool ids that repeat or hold odd
characters. None of these reaches the client, so requests for Claude never need mending.
"""

import json
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from routerd.gateway.body import Json
from routerd.gateway.failure import Failure
from routerd.gateway.portable import tool_name

MAX_REMEMBERED_CALLS = 2_000
TOKEN_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
DELTA_FIELDS = {"text": "text", "thinking": "thinking", "signature": "signature", "partial_json": "arguments"}


class Reasoning:
    """What one model attached to its tool calls, kept in memory. Some models refuse a tool loop that has lost it."""

    def __init__(self) -> None:
        self.calls: dict[str, tuple[list[Json], Json]] = {}

    def keep(self, call_id: str, thoughts: list[Json], extras: Json) -> None:
        self.calls[call_id] = (thoughts, extras)
        if len(self.calls) > MAX_REMEMBERED_CALLS:
            del self.calls[next(iter(self.calls))]

    def recall(self, blocks: list[Json]) -> list[Json]:
        kept = [self.calls.get(block.get("id", ""), ([], {})) for block in blocks]
        thoughts = next((thoughts for thoughts, _ in kept if thoughts), [])
        return thoughts + [block | extras for block, (_, extras) in zip(blocks, kept, strict=True)]


@dataclass
class _Block:
    content: Json
    parts: dict[str, list[str]] = field(default_factory=dict)
    index: int | None = None  # its place in the client's message, once it has one

    def whole(self) -> Json:
        joined = {name: self.content.get(name, "") + "".join(parts) for name, parts in self.parts.items()}
        content = self.content | joined
        # A call cut short by the token limit has no input, and the client tells the model so.
        with suppress(ValueError):
            content["input"] = json.loads(content.pop("arguments", ""))
        return content


class Reply:
    """Takes a provider's stream events, and gives the client's."""

    def __init__(self, name: str, reasoning: Reasoning) -> None:
        self.reasoning = reasoning
        self.tools: dict[str, str] = {}  # the client's name for each, by what the provider calls it
        self.blocks: dict[int, _Block] = {}
        self.shown: list[_Block] = []
        self.thoughts: list[Json] = []
        self.finished = False
        self.head: Json = {
            # The client joins replies that share an id, and the ledger counts them once. Providers reuse theirs.
            "id": f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": name,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": dict.fromkeys(TOKEN_COUNTS, 0),
        }

    def offer(self, tools: Iterable[Json]) -> None:
        self.tools = {tool_name(tool["name"]): tool["name"] for tool in tools}

    def message(self) -> Json:
        return self.head | {"content": [block.whole() for block in self.shown]}

    def take(self, event: Json) -> Iterator[Json]:
        match event["type"]:
            case "message_start":
                self._count(event["message"])
                yield {"type": "message_start", "message": self.head}
            case "content_block_start":
                yield from self._start(event["index"], event["content_block"])
            case "content_block_delta":
                yield from self._extend(self.blocks[event["index"]], event["delta"])
            case "content_block_stop":
                block = self.blocks.pop(event["index"])
                if block.index is not None:
                    yield {"type": "content_block_stop", "index": block.index}
                elif block.content["type"] in ("thinking", "redacted_thinking"):
                    self.thoughts.append(block.whole())
            case "message_delta":
                self._count(event)
                self.head = self.head | {name: event["delta"].get(name) for name in ("stop_reason", "stop_sequence")}
            case "message_stop":
                yield from self._finish()

    def _start(self, index: int, content: Json) -> Iterator[Json]:
        if content["type"] == "tool_use":
            call_id = f"toolu_{secrets.token_hex(12)}"
            # Gemini signs its calls in `extra_content`.
            self.reasoning.keep(call_id, self.thoughts, {k: v for k, v in content.items() if k == "extra_content"})
            name = tool_name(content["name"])
            call = {"type": "tool_use", "id": call_id, "name": self.tools.get(name, name), "input": {}}
            self.blocks[index] = _Block(call)
            yield self._show(self.blocks[index])
            if content.get("input"):
                arguments = {"type": "input_json_delta", "partial_json": json.dumps(content["input"])}
                yield from self._extend(self.blocks[index], arguments)
        elif content["type"] == "text":
            self.blocks[index] = _Block({"type": "text", "text": ""})
            yield from self._extend(self.blocks[index], {"type": "text_delta", "text": content.get("text") or ""})
        else:
            self.blocks[index] = _Block({name: value for name, value in content.items() if value is not None})

    def _extend(self, block: _Block, delta: Json) -> Iterator[Json]:
        for source in DELTA_FIELDS.keys() & delta.keys():
            block.parts.setdefault(DELTA_FIELDS[source], []).append(delta[source])
        if block.index is None and block.content["type"] == "text" and delta.get("text", "").strip():
            yield self._show(block)
            delta = {"type": "text_delta", "text": block.whole()["text"]}
        if block.index is not None and delta["type"] in ("text_delta", "input_json_delta"):
            yield {"type": "content_block_delta", "index": block.index, "delta": delta}

    def _show(self, block: _Block) -> Json:
        block.index = len(self.shown)
        self.shown.append(block)
        return {"type": "content_block_start", "index": block.index, "content_block": block.content}

    def _finish(self) -> Iterator[Json]:
        for index in list(self.blocks):
            yield from self.take({"type": "content_block_stop", "index": index})
        reason = self.head["stop_reason"] or "end_turn"
        if reason == "refusal":  # which the client would blame on Claude's safeguards, and ask again
            raise Failure(f"{self.head['model']} refused, or its provider filtered the reply. Reword the prompt")
        if reason == "end_turn" and any(block.content["type"] == "tool_use" for block in self.shown):
            reason = "tool_use"
        self.head = self.head | {"stop_reason": reason}
        self.finished = True
        delta = {"stop_reason": reason, "stop_sequence": self.head["stop_sequence"]}
        yield {"type": "message_delta", "delta": delta, "usage": self.head["usage"]}
        yield {"type": "message_stop"}

    def _count(self, holder: Json) -> None:
        counts = {name: count for name in TOKEN_COUNTS if (count := (holder.get("usage") or {}).get(name))}
        self.head = self.head | {"usage": self.head["usage"] | counts}
