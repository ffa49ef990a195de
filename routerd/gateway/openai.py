"""OpenAI's chat completions, translated by any-llm, which is an optional extra and takes a second to import.

Only its converters are used. Its client cannot tell a cut stream from a whole one, and reads keys from the environment.
"""

from collections.abc import Iterator
from typing import Any

from any_llm.types.completion import ChatCompletionChunk
from any_llm.types.messages import MessagesParams
from any_llm.utils import messages_compat as convert
from any_llm.utils.reasoning import strip_extra_content

from routerd.gateway.body import Json

FINISH_REASONS = ("stop", "length", "tool_calls", "content_filter")


def request(portable: Json) -> Json:
    fields = {name: value for name, value in portable.items() if name != "output_config"}
    fields["system"] = "\n\n".join(block["text"] for block in portable.get("system", ()))
    fields["messages"] = [turn | {"content": list(map(_part, turn["content"]))} for turn in portable["messages"]]
    body = convert.messages_params_to_completion_params(
        MessagesParams(**fields, output_format=portable.get("output_config"))
    )
    body["messages"] = strip_extra_content(body["messages"], keep_namespaces=("google",))
    body["model"], body["max_completion_tokens"] = body.pop("model_id"), body.pop("max_tokens")
    return body


def _part(block: Json) -> Json:
    """any-llm passes on a document in a user's message as it is, and OpenAI knows no such part."""
    if block["type"] != "document":
        return block
    source = block["source"]
    if source["type"] != "base64":
        return {"type": "text", "text": source.get("data") or source.get("url", "")}
    data = f"data:{source['media_type']};base64,{source['data']}"
    return {"type": "file", "file": {"filename": block.get("title") or "document.pdf", "file_data": data}}


class Stream:
    """Takes the chunks of one completion, and gives Messages events."""

    def __init__(self) -> None:
        self.state = convert.StreamingState()
        self.calls: list[tuple[int | None, str | None]] = []  # the number and id that the server gave each

    def take(self, chunk: Json) -> Iterator[Json]:
        """Servers that call themselves compatible leave out much that the library's types demand."""
        usage = chunk.get("usage") or {}
        counts = {name: usage.get(name) or 0 for name in ("prompt_tokens", "completion_tokens", "total_tokens")}
        typed = ChatCompletionChunk.model_validate(
            {"id": "", "object": "chat.completion.chunk", "created": 0, "model": ""}
            | {"choices": list(map(self._choice, chunk.get("choices") or ())), "usage": usage | counts}
        )
        return map(_plain, convert.chat_completion_chunk_to_message_stream_events(typed, self.state))

    def end(self, marked: bool) -> Iterator[Json]:
        """The closing events, if the server said by a finish reason or by `[DONE]` that the reply was whole."""
        state = self.state
        if not state.started or not (marked or state.stop_reason):
            return
        yield from map(_plain, convert.close_open_blocks(state))
        written = state.cache_creation_input_tokens
        fresh, read = convert.split_cached_input_tokens(state.input_tokens, state.cache_read_input_tokens, written)
        usage = {
            "input_tokens": fresh,
            "output_tokens": state.output_tokens,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }
        yield {"type": "message_delta", "delta": {"stop_reason": state.stop_reason}, "usage": usage}
        yield {"type": "message_stop"}

    def _choice(self, choice: Json) -> Json:
        delta, reason = choice.get("delta") or {}, choice.get("finish_reason")
        thought = delta.get("reasoning_content") or delta.get("reasoning")
        return {
            "index": 0,
            "finish_reason": reason if reason in FINISH_REASONS else "stop" if reason else None,
            "delta": {
                "content": delta.get("content"),
                "refusal": delta.get("refusal"),
                "reasoning": {"content": thought} if thought else None,
                "tool_calls": list(map(self._call, delta.get("tool_calls") or ())),
            },
        }

    def _call(self, call: Json) -> Json:
        """Tell calls apart by number and id together: some servers number them all 0, and some give no ids."""
        number, identity = call.get("index"), call.get("id")
        named = (call.get("function") or {}).get("name")
        begun = [place for place, (known, _) in enumerate(self.calls) if known == number]
        if not begun or (named and (number is None or (identity and identity != self.calls[begun[-1]][1]))):
            begun.append(len(self.calls))
            self.calls.append((number, identity))
        return call | {"index": begun[-1], "id": "call", "type": "function"}


def _plain(event: Any) -> Json:
    return dict(event.model_dump(exclude_none=True))
