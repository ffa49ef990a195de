"""Stand-ins that refuse what the real APIs document as invalid, and answer with the quirks of real servers."""

import itertools
import json
import re

from tests.support.api import Handler, Reply, Seen, StandInApi, events, message

CLAUDE_THOUGHT, CLAUDE_SIGNATURE = "a thought of Claude's", "signed-by-anthropic"
FOREIGN_THOUGHT, FOREIGN_SIGNATURE = "a foreign thought", "signed-elsewhere"
MAX_OUTPUT = 16_384
FUNCTION_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class Strict(StandInApi):
    """`received` has every request, `requests` those with tools, and `rejected` the reason for each refusal."""

    path = "/v1/messages"

    def __init__(self, key):
        super().__init__()
        self.RequestHandlerClass = StrictHandler
        self.key = key
        self.received, self.rejected = [], []
        self.cut_after = None  # the number of events after which a stream ends

    def see(self, body, headers):
        return Seen(body, headers)

    @property
    def wire(self):
        return json.dumps([(seen.headers, seen.body) for seen in self.received])


class StrictHandler(Handler):
    def do_POST(self):
        server, reply = self.server, Reply()
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        seen = server.see(body, {name.lower(): value for name, value in self.headers.items()})
        server.received.append(seen)
        try:
            assert self.path.partition("?")[0] == server.path, f"no such path: {self.path}"
            server.check(seen.body, seen.headers)
        except (AssertionError, LookupError) as error:
            server.rejected.append(repr(error))
            reply = Reply(status=400, error=repr(error))
        else:
            if body.get("tools"):
                server.requests.append(seen)
                reply = server.script(seen) or reply
        if reply.status != 200:
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": reply.error}}
            return self.send(reply.status, "application/json", json.dumps(error), reply.headers)
        return self.send(200, "text/event-stream", "".join(list(server.stream(seen, reply))[: server.cut_after]))


class Anthropic(Strict):
    """Claude's own API."""

    thought, signature = CLAUDE_THOUGHT, CLAUDE_SIGNATURE

    def check(self, body, headers):
        assert body["model"].startswith("claude-"), "unknown model"
        self.check_conversation(body, headers)
        ids = [block["id"] for turn in body["messages"] for block in blocks(turn) if block["type"] == "tool_use"]
        assert len(ids) == len(set(ids)), "tool_use ids must be unique"
        assert all(re.fullmatch(r"[a-zA-Z0-9_-]+", each) for each in ids), "tool_use id does not match the pattern"

    def check_conversation(self, body, headers):
        assert headers["x-api-key"] == self.key and headers["anthropic-version"], "not authenticated"
        assert body["max_tokens"] > 0 and body["messages"][0]["role"] == "user"
        awaited = []
        for turn in body["messages"]:
            content = blocks(turn)
            assert content or turn["role"] == "system", "messages must have non-empty content"
            for block in content:
                assert block["type"] != "text" or block["text"].strip(), "text must not be blank"
                assert block["type"] != "thinking" or block["signature"] == self.signature, "invalid signature"
                assert block["type"] != "tool_use" or 0 < len(block["name"]) <= 200, "invalid tool name"
                assert "extra_content" not in block, "extra inputs are not permitted"
            answered = [block.get("tool_use_id") for block in content[: len(awaited)]]
            assert set(answered) == set(awaited), "tool_result blocks must come right after their tool_use"
            assert sum(block["type"] == "tool_result" for block in content) == len(awaited), "unexpected tool_result"
            awaited = [block["id"] for block in content if block["type"] == "tool_use"]

    def answer(self, seen, reply):
        return message(seen.model, reply)

    def stream(self, seen, reply):
        start, *rest = events(self.answer(seen, reply))
        thinking = [
            {"type": "content_block_start", "content_block": {"type": "thinking", "thinking": "", "signature": ""}},
            {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": self.thought}},
            {"type": "content_block_delta", "delta": {"type": "signature_delta", "signature": self.signature}},
            {"type": "content_block_stop"},
        ]
        moved = [event | {"index": event["index"] + 1} if "index" in event else event for event in rest]
        for event in [start, *(event | {"index": 0} for event in thinking), *moved]:
            yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


class Native(Anthropic):
    """Another vendor's Messages API: no betas, its own signatures, and the same ids in every reply."""

    thought, signature = FOREIGN_THOUGHT, FOREIGN_SIGNATURE
    fields = frozenset({"model", "max_tokens", "messages", "system", "tools", "tool_choice", "stream", "output_config"})

    def check(self, body, headers):
        self.check_conversation(body, headers)
        assert body["model"] == "glm-5", "unknown model"
        assert body["max_tokens"] <= MAX_OUTPUT, "max_tokens is too large"
        assert body.keys() <= self.fields, f"extra inputs: {body.keys() - self.fields}"
        assert all(tool.keys() == {"name", "description", "input_schema"} for tool in body.get("tools", ()))
        roles = [turn["role"] for turn in body["messages"]]
        assert roles == [*["user", "assistant"] * (len(roles) // 2), "user"], "roles must alternate"
        assert '"tool_reference"' not in json.dumps(body["messages"]), "unknown block type"

    def answer(self, seen, reply):
        answer = super().answer(seen, reply) | {"id": "msg_1"}
        for number, call in enumerate(answer["content"][1:]):
            call["id"] = f"functions.{call['name']}:{number}"
        return answer


def blocks(turn):
    return [{"type": "text", "text": turn["content"]}] if isinstance(turn["content"], str) else turn["content"]


class SeenChat(Seen):
    @property
    def effort(self):
        return self.body.get("reasoning_effort")

    @property
    def step(self):
        roles = itertools.takewhile(
            lambda turn: turn["role"] != "assistant" or "tool_calls" in turn, reversed(self.body["messages"])
        )
        return sum(turn["role"] == "assistant" for turn in roles)


class OpenAI(Strict):
    """Chat completions. Parallel calls are interleaved, after reasoning and a blank line, and reuse their ids."""

    path = "/v1/chat/completions"
    reasoning_field = "reasoning_content"
    fields = frozenset(
        {"model", "messages", "max_completion_tokens", "stream", "stream_options", "tools", "tool_choice"}
        | {"parallel_tool_calls", "temperature", "top_p", "stop", "response_format", "reasoning_effort"}
    )

    def see(self, body, headers):
        return SeenChat(body, headers)

    def check(self, body, headers):
        assert headers["authorization"] == f"Bearer {self.key}", "incorrect API key"
        assert body["model"] == "qwen3-coder", "unknown model"
        assert body.keys() <= self.fields, f"unrecognized arguments: {body.keys() - self.fields}"
        assert body["max_completion_tokens"] <= MAX_OUTPUT, "max_completion_tokens is too large"
        assert 0 < len(body.get("tools", "absent")) <= 128 and ("tool_choice" not in body or "tools" in body)
        for tool in body.get("tools", ()):
            assert FUNCTION_NAME.fullmatch(tool["function"]["name"]), "invalid function name"
            assert "properties" in tool["function"]["parameters"], "object schema missing properties"
            assert tool["function"]["parameters"]["type"] == "object"
        awaited = set()
        for number, turn in enumerate(body["messages"]):
            assert turn.keys() <= {"role", "content", "tool_calls", "tool_call_id", self.reasoning_field}
            assert turn["role"] in ("user", "assistant", "tool") or (turn["role"], number) == ("system", 0)
            if turn["role"] == "tool":
                assert isinstance(turn["content"], str), "a tool message holds only text"
                awaited.remove(turn["tool_call_id"])
                continue
            assert not awaited, "tool_calls must be followed by a tool message for each"
            assert turn["content"] or turn["tool_calls"], "empty message"
            for part in turn["content"] if isinstance(turn["content"], list) else ():
                assert part["type"] in ("text", "image_url", "file") and part.keys() == {"type", part["type"]}
                assert part["type"] != "file" or part["file"].keys() == {"filename", "file_data"}, "missing file_id"
            for call in turn.get("tool_calls", ()):
                assert len(call["id"]) <= 40 and isinstance(json.loads(call["function"]["arguments"]), dict)
                assert FUNCTION_NAME.fullmatch(call["function"]["name"]), "invalid function name"
                awaited.add(call["id"])
        assert not awaited, "tool_calls must be followed by a tool message for each"

    def stream(self, seen, reply):
        text = reply.text or ("\n\n" if reply.tools else f"reply from {seen.model}")
        deltas = [
            {"role": "assistant", self.reasoning_field: FOREIGN_THOUGHT},
            {"content": text[:1]},
            {"content": text[1:]},
        ]
        calls = [(number, name, json.dumps(value)) for number, (name, value) in enumerate(reply.tools)]
        for number, name, _ in calls:
            call = {"index": number, "id": f"functions.{name}:{number}", "type": "function"}
            deltas.append({"tool_calls": [call | {"function": {"name": name, "arguments": ""}}]})
        for half in (slice(0, 9), slice(9, None)):
            deltas += [{"tool_calls": [{"index": n, "function": {"arguments": value[half]}}]} for n, _, value in calls]
        choices = [[{"index": 0, "delta": delta, "finish_reason": None}] for delta in deltas]
        choices.append([{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}])
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": seen.model}
        chunks = [head | {"choices": each} for each in choices]
        if seen.body.get("stream_options", {}).get("include_usage"):
            usage = {"prompt_tokens": 1000, "completion_tokens": 20, "total_tokens": 1020} | reply.usage
            chunks.append(head | {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": 400}}})
        yield from (f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
