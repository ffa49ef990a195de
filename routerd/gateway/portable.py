"""Claude Code's request, rebuilt for another provider from a list of what may go. What is not listed stays behind."""

import re
import zlib
from collections.abc import Callable, Iterator

from routerd.gateway.body import Json
from routerd.gateway.failure import Failure
from routerd.routing.catalog import Model

FIELDS = ("temperature", "top_p", "top_k", "stop_sequences")
BLOCK_FIELDS = {
    "text": ("text",),
    "image": ("source",),
    "document": ("source", "title"),
    "tool_use": ("id", "name", "input"),
    "tool_result": ("tool_use_id", "is_error"),
}
ATTRIBUTION = "x-anthropic-billing-header:"  # how the first system block begins
PLACEHOLDER_TOOL = "DeferredToolPlaceholder"  # listed only to keep Anthropic's tool search switched on
CHARACTERS_PER_TOKEN = 4
ATTACHMENT_TOKENS = 1_600


def rebuilt(body: Json, target: Model, effort: str | None, recall: Callable[[list[Json]], list[Json]]) -> Json:
    """A plain, streamed Messages request. `recall` gives an earlier reply back the reasoning that the target put in."""
    request = _pick(body, FIELDS) | {
        "model": target.id,
        "max_tokens": min(body.get("max_tokens", target.max_output), target.max_output),
        "messages": _alternating(body["messages"], recall),
        "stream": True,
    }
    if system := [block for block in _blocks(body.get("system", "")) if not block["text"].startswith(ATTRIBUTION)]:
        request["system"] = system
    if tools := [_tool(tool, target) for tool in body.get("tools", ()) if tool.get("name") != PLACEHOLDER_TOOL]:
        request["tools"] = tools
        if choice := body.get("tool_choice"):
            request["tool_choice"] = _renamed(choice)
    output = _pick(body.get("output_config", {}), ("format",))
    if level := target.fit(effort or _effort(body)):
        output["effort"] = level
    return request | ({"output_config": output} if output else {})


def tool_name(name: str) -> str:
    """One that every API takes. OpenAI's limit is 64 characters, which the tools of MCP servers often exceed."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    if plain == name and 0 < len(name) <= 64:
        return name
    return f"{plain[:55]}_{zlib.crc32(name.encode(errors='replace')):08x}"


def estimated_tokens(value: object) -> int:
    """A rough count, for providers have no common way to give one. An attachment's bytes say little of its tokens."""
    if isinstance(value, list):
        return sum(map(estimated_tokens, value))
    if isinstance(value, dict):
        if value.get("type") == "base64":
            return ATTACHMENT_TOKENS
        return sum(1 + estimated_tokens(member) for member in value.values())
    return len(str(value)) // CHARACTERS_PER_TOKEN


def _alternating(messages: list[Json], recall: Callable[[list[Json]], list[Json]]) -> list[Json]:
    """User and assistant in turn, as chat templates demand. System messages become the user's text."""
    turns: list[Json] = []
    for message in messages:
        role = "assistant" if message["role"] == "assistant" else "user"
        blocks = list(_blocks(message["content"]))
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    for turn in turns:
        if turn["role"] == "assistant":
            turn["content"] = recall(turn["content"])
        else:
            turn["content"].sort(key=lambda block: block["type"] != "tool_result")
    return turns


def _blocks(content: str | list[Json]) -> Iterator[Json]:
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        kind = block["type"]
        if kind == "tool_reference":
            yield {"type": "text", "text": f"The tool {tool_name(block['tool_name'])} is now loaded."}
        elif kind in BLOCK_FIELDS and (kind != "text" or block["text"].strip()):
            kept = _renamed(_pick(block, ("type", *BLOCK_FIELDS[kind])))
            if kind == "tool_result":
                result = block.get("content") or ""
                kept["content"] = result if isinstance(result, str) else list(_blocks(result)) or ""
            if block.get("cache_control"):
                kept["cache_control"] = {"type": "ephemeral"}
            yield kept


def _tool(tool: Json, target: Model) -> Json:
    if "input_schema" not in tool:
        raise Failure(f"{target.name} cannot use {tool.get('name')}, which runs on Anthropic's servers. Ask Claude")
    # MCP lets a tool with no parameters leave out `properties`, which OpenAI and LM Studio demand.
    schema = tool["input_schema"] | {"properties": tool["input_schema"].get("properties", {})}
    return _renamed(_pick(tool, ("name", "description"))) | {"input_schema": schema}


def _renamed(fields: Json) -> Json:
    return fields | {"name": tool_name(fields["name"])} if "name" in fields else fields


def _effort(body: Json) -> str | None:
    """The level on the newest message that has one outranks the request's own."""
    levels = (holder.get("output_config", {}).get("effort") for holder in (*reversed(body["messages"]), body))
    return next(filter(None, levels), None)


def _pick(fields: Json, names: tuple[str, ...]) -> Json:
    return {name: fields[name] for name in names if name in fields}
