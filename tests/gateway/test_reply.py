import json

from hypothesis import given
from hypothesis import strategies as st

from routerd.gateway import portable
from routerd.gateway.reply import MAX_REMEMBERED_CALLS, Reasoning, Reply
from routerd.routing.catalog import Model
from tests.gateway.asking import question
from tests.gateway.servers import Native

TEXTS = st.lists(st.text(" \nab", max_size=3), max_size=3)
BLOCKS = st.lists(st.tuples(st.sampled_from(["text", "thinking", "tool_use", "unheard_of"]), TEXTS), max_size=5)


def stream(blocks):
    yield {"type": "message_start", "message": {}}
    for index, (kind, parts) in enumerate(blocks):
        yield {
            "type": "content_block_start",
            "index": index,
            "content_block": {"type": kind, "id": ":0", "name": "Read"},
        }
        deltas = [{"type": f"{kind}_delta", kind: part} for part in parts]
        if kind == "tool_use":
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in json.dumps({"parts": parts})]
        if kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": Native.signature})
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_stop"}


def test_any_replies_make_a_history_that_claude_and_the_provider_accept(api, native):
    @given(st.lists(BLOCKS, max_size=3))
    def check(replies):
        reasoning, history = Reasoning(), [{"role": "user", "content": "go"}]
        for blocks in replies:
            reply = Reply("glm", reasoning)
            events = [shown for event in stream(blocks) for shown in reply.take(event)]
            content = reply.message()["content"]
            texts = ["".join(parts) for kind, parts in blocks if kind == "text" and "".join(parts).strip()]
            assert "".join(event.get("delta", {}).get("text", "") for event in events) == "".join(texts)
            assert [e["index"] for e in events if e["type"] == "content_block_stop"] == list(range(len(content)))
            calls = [block for block in content if block["type"] == "tool_use"]
            assert [call["input"]["parts"] for call in calls] == [parts for kind, parts in blocks if kind == "tool_use"]
            results = [{"type": "tool_result", "tool_use_id": call["id"]} for call in calls]
            history += [{"role": "assistant", "content": content}] if content else []
            history += [{"role": "user", "content": results or "more"}, {"role": "system", "content": "note"}]

        api.check(question("claude-opus-5-6", *history), {"x-api-key": api.key, "anthropic-version": "1"})
        request = portable.rebuilt(question("glm", *history), Model("glm-5", "glm"), None, reasoning.recall)
        native.check(request, {"x-api-key": native.key, "anthropic-version": "1"})

    check()


def test_only_the_newest_reasoning_is_kept():
    reasoning = Reasoning()
    for number in range(MAX_REMEMBERED_CALLS + 1):
        reasoning.keep(str(number), [], {"extra_content": "signature"})
    assert reasoning.recall([{"id": "0"}, {"id": "1"}]) == [{"id": "0"}, {"id": "1", "extra_content": "signature"}]
