"""OpenAI's chat completions, translated by any-llm, which is an optional extra and takes a second to import.

Only its converters are used. Its client cannot tell a cut stream from a whole one, and reads keys from the environment.
"""

from collections.abc import Iterator
from typing import Any

from any_llm.exceptions import InvalidRequestError
from any_llm.types.completion import ChatCompletionChunk
from any_llm.types.messages import MessagesParams
from any_llm.utils import messages_compat as convert
from any_llm.utils.reasoning import strip_extra_content

from routerd.gateway.body import Json

FINISH_REASONS = ("stop", "length", "tool_calls", "content_filter")
REASONING_FIELDS = ("reasoning_content", "reasoning")


class Translator:
    """For one provider's model."""

    def __init__(self) -> None:
        self.reasoning_field = REASONING_FIELDS[0]  # the one that the server writes: Groq, for one, refuses the other

    def request(self, portable: Json) -> Json:
        fields = {name: value for name, value in portable.items() if name != "output_config"}
        fields["system"] = "\n\n".join(block["text"] for block in portable.get("system", ()))
        fields["messages"] = [turn | {"content": list(_parts(turn["content"]))} for turn in portable["messages"]]
        try:
            body = convert.messages_params_to_completion_params(
                MessagesParams(**fields, output_format=portable.get("output_config"))
            )
        except InvalidRequestError:
            raise ValueError("any-llm cannot translate it") from None
        body["messages"] = strip_extra_content(body["messages"], keep_namespaces=("google",))
        for message in body["messages"]:
            if thought := message.pop(REASONING_FIELDS[0], None):
                message[self.reasoning_field] = thought
        body["model"], body["max_completion_tokens"] = body.pop("model_id"), body.pop("max_tokens")
        return body

    def stream(self) -> "Stream":
        return Stream(self)


def _parts(blocks: list[Json]) -> Iterator[Json]:
    """any-llm leaves a document in a user's message as it is, and gives one in a tool's result no file name.

    OpenAI refuses both, so documents are translated here, and those of results follow the last result.
    """
    documents = []
    for block in blocks:
        if isinstance(inner := block.get("content"), list):
            documents += [each for each in inner if each["type"] == "document"]
            block = block | {"content": [each for each in inner if each["type"] != "document"]}
        yield _file(block) if block["type"] == "document" else block
    yield from map(_file, documents)


def _file(document: Json) -> Json:
    source = document["source"]
    if source["type"] != "base64":
        return {"type": "text", "text": source.get("data") or source.get("url", "")}
    data = f"data:{source['media_type']};base64,{source['data']}"
    return {"type": "file", "file": {"filename": document.get("title") or "document.pdf", "file_data": data}}


class Stream:
    """Takes the chunks of one completion, and gives Messages events."""

    def __init__(self, translator: Translator) -> None:
        self.translator = translator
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
        if field := next(filter(delta.get, REASONING_FIELDS), None):
            self.translator.reasoning_field = field
        return {
            "index": 0,
            "finish_reason": reason if reason in FINISH_REASONS else "stop" if reason else None,
            "delta": {
                "content": delta.get("content"),
                "refusal": delta.get("refusal"),
                "reasoning": {"content": delta[field]} if field else None,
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
