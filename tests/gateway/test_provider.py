import asyncio
import json

import pytest
from aiohttp import web

from routerd.gateway import answering
from tests.gateway.asking import TOOL, complaint, question, streamed
from tests.gateway.servers import CLAUDE_THOUGHT, FOREIGN_THOUGHT
from tests.support.api import Reply

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aW1hZ2U="}}
PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "cGRm"}}
CALLS = [("Read", {"file_path": "/one é"}), ("Read", {"file_path": "/two"})]
TURN = {"x-claude-code-session-id": "session", "x-claude-code-prompt-id": "prompt"}


@pytest.fixture(params=["qwen", "glm"])
def model(request):
    return request.param


@pytest.fixture
def provider(model, openai, native):
    return openai if model == "qwen" else native


def sends(*chunks):
    async def handler(request):
        return web.Response(text="".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks))

    return handler


async def test_what_is_meant_for_anthropic_stays_behind(start, model, provider):
    history = [
        {"role": "user", "content": "first, with half an emoji \ud83d"},
        {"role": "system", "content": "the environment", "output_config": {"effort": "max"}},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": CLAUDE_THOUGHT, "signature": "PRIVATE"}]},
        {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "PRIVATE"}]},
        {"role": "user", "content": [{"type": "text", "text": "second", "new_field": "PRIVATE"}]},
    ]
    system = [{"type": "text", "text": "x-anthropic-billing-header: PRIVATE"}, {"type": "text", "text": "be brief"}]
    private = {name: {"value": "PRIVATE"} for name in ("metadata", "safeguards", "context_management", "new_field")}
    headers = dict.fromkeys(("authorization", "x-api-key", "cookie", "x-claude-code-session-id"), "PRIVATE")

    client = await start()
    response = await client.post(
        "v1/messages", json=question(model, *history, system=system, **private), headers=headers
    )

    assert (response.status, provider.rejected) == (200, [])
    assert "PRIVATE" not in provider.wire and CLAUDE_THOUGHT not in provider.wire
    assert all(words in provider.wire for words in ("first", "the environment", "second", "be brief"))
    assert provider.requests[0].effort == {"qwen": "high", "glm": None}[model]


@pytest.mark.parametrize(("model", "field"), [("qwen", "reasoning_content"), ("qwen", "reasoning"), ("glm", None)])
async def test_a_tool_loop_keeps_attachments_and_the_models_own_reasoning(start, model, provider, field):
    provider.reasoning_field = field
    provider.script = lambda seen: Reply(tools=CALLS)
    client = await start()
    first = await (await client.post("v1/messages", json=question(model, stream=False))).json()
    calls = [block for block in first["content"] if block["type"] == "tool_use"]
    assert [(call["name"], call["input"]) for call in calls] == CALLS
    assert (first["model"], first["stop_reason"]) == (model, "tool_use")
    assert FOREIGN_THOUGHT not in json.dumps(first)

    results = [{"type": "tool_result", "tool_use_id": call["id"], "content": [IMAGE, PDF]} for call in calls]
    history = [
        {"role": "user", "content": [PDF, {"type": "text", "text": "read both"}]},
        {"role": "assistant", "content": first["content"]},
        {"role": "system", "content": "a reminder"},
        {"role": "user", "content": results},
    ]
    second = await (await client.post("v1/messages", json=question(model, *history, stream=False))).json()

    assert provider.rejected == [] and second["id"] != first["id"]
    sent = provider.requests[1].text
    assert (sent.count("aW1hZ2U="), sent.count("cGRm"), sent.count(FOREIGN_THOUGHT)) == (2, 3, 1)


async def test_any_tool_name_goes_there_and_back(start, api, model, provider):
    def call_each(seen):
        offered = [tool.get("function", tool)["name"] for tool in seen.body["tools"]]
        return Reply(tools=[(name, {}) for name in (*offered, names[0], "", "Read<|channel|>" * 20)])

    names = [f"mcp__{'long' * 20}__{end}" for end in ("one", "two")]
    tools, provider.script = [TOOL | {"name": name} for name in names], call_each
    client = await start()
    reply = await (await client.post("v1/messages", json=question(model, tools=tools, stream=False))).json()
    calls = [block for block in reply["content"] if block["type"] == "tool_use"]
    assert [call["name"] for call in calls[:3]] == [*names, names[0]]

    history = [
        {"role": "user", "content": "go"},
        {"role": "assistant", "content": calls},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call["id"]} for call in calls]},
    ]
    for name in (model, "claude-opus-5-6"):
        assert (await client.post("v1/messages", json=question(name, *history, tools=tools))).status == 200
    assert api.rejected == provider.rejected == []


async def test_tokens_are_counted_once(start, model):
    events = await streamed(await (await start()).post("v1/messages", json=question(model)))
    assert list(events[-2]["usage"].values()) == {"qwen": [600, 20, 400, 0], "glm": [100, 50, 10_000, 2_000]}[model]


async def test_counting_tokens_sends_the_conversation_nowhere(start, api, model, provider):
    large_image = IMAGE | {"source": IMAGE["source"] | {"data": "A" * 1_000_000}}
    body = question(model, {"role": "user", "content": [{"type": "text", "text": "word " * 800}, large_image]})
    response = await (await start()).post("v1/messages/count_tokens?beta=true", json=body)
    assert 2_000 < (await response.json())["input_tokens"] < 3_000
    assert api.received == provider.received == []


@pytest.mark.parametrize("numbering", [{"index": 0, "id": "same"}, {"index": 0}, {"id": ""}], ids=str)
async def test_calls_from_a_loosely_compatible_server(start, numbering):
    def call(name, **fields):
        call = numbering | fields | {"function": {"name": name, "arguments": '{"a": 1}'}}
        return {"choices": [{"delta": {"tool_calls": [call]}}]}

    second = (
        {"id": "other"} if "id" in numbering and "index" in numbering else {"index": 1} if "index" in numbering else {}
    )
    client = await start(sends(call("One"), call("Two", **second), {"choices": [{"finish_reason": "eos"}]}))
    reply = await (await client.post("v1/messages", json=question("qwen", stream=False))).json()
    assert [(block["name"], block["input"]) for block in reply["content"]] == [("One", {"a": 1}), ("Two", {"a": 1})]
    assert reply["stop_reason"] == "tool_use"


async def test_one_event_may_hold_a_large_file(start):
    text = "x" * 5_000_000
    client = await start(sends({"choices": [{"delta": {"content": text}, "finish_reason": "length"}]}))
    reply = await (await client.post("v1/messages", json=question("qwen", stream=False))).json()
    assert (reply["content"][0]["text"] == text, reply["stop_reason"]) == (True, "max_tokens")


@pytest.mark.parametrize(
    ("refusal", "status", "retry", "words"),
    [
        (Reply(status=400, error="no \x1b[31mvision"), 502, "false", "answered 400: no [31mvision"),
        (Reply(status=401, error="bad key KEY"), 502, "false", "bad key [key]. Check its key"),
        (Reply(status=404), 502, "false", "Check its base_url"),
        (Reply(status=307, headers={"location": "/v1/messages"}), 502, "false", "answered 307"),
        (Reply(status=529), 502, "false", "answered 529"),
        (Reply(status=429, error="out of credit"), 429, "false", "out of credit"),
        (Reply(status=429, headers={"retry-after": "3"}), 429, None, "answered 429"),
        (Reply(status=400, error="This model's maximum context length is 8192"), 400, "false", "prompt is too long"),
    ],
)
async def test_a_refusal_is_explained(start, model, provider, refusal, status, retry, words):
    provider.script = lambda seen: Reply(**vars(refusal) | {"error": refusal.error.replace("KEY", provider.key)})
    response = await (await start()).post("v1/messages", json=question(model))
    assert (response.status, response.headers.get("x-should-retry"), len(provider.received)) == (status, retry, 1)
    assert response.headers.get("retry-after") == refusal.headers.get("retry-after")
    assert words in await complaint(response) and f"{model} (provider" in await complaint(response)


@pytest.mark.parametrize(
    ("handler", "words"),
    [
        (sends({"error": {"message": "out of memory"}}), "failed: out of memory"),
        (sends([1, 2]), "Check its api and base_url"),
        (sends(), "Check its api and base_url"),
    ],
)
async def test_a_stream_that_is_no_reply_is_explained(start, model, handler, words):
    response = await (await start(handler)).post("v1/messages", json=question(model))
    assert response.status == 502 and words in await complaint(response)


async def test_a_filtered_reply_is_not_left_for_the_client_to_blame_on_claude(start):
    client = await start(sends({"choices": [{"delta": {"content": "I"}, "finish_reason": "content_filter"}]}))
    events = await streamed(await client.post("v1/messages", json=question("qwen")))
    assert "qwen refused, or its provider filtered" in events[-1]["error"]["message"]


async def test_a_stream_cut_anywhere_fails_once(start, model, provider):
    provider.script = lambda seen: Reply(tools=CALLS)
    client = await start()
    for provider.cut_after in range(1, 10):
        provider.received.clear()
        events = await streamed(await client.post("v1/messages", json=question(model), headers=TURN))
        retry = await client.post("v1/messages", json=question(model, stream=False), headers=TURN)
        assert "broke off" in events[-1]["error"]["message"] and "broke off" in await complaint(retry)
        assert len(provider.received) == 1


async def test_a_silent_provider_is_covered_by_pings_until_its_time_is_up(start, model, monkeypatch):
    monkeypatch.setattr(answering, "PING_SECONDS", 0.01)
    client = await start(lambda request: asyncio.Event().wait(), timeout_seconds=0.2)
    *pings, last = await streamed(await client.post("v1/messages", json=question(model)))
    assert pings and all(ping == {"type": "ping"} for ping in pings)
    assert "silent for 0.2 s. Raise timeout_seconds" in last["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "runs on Anthropic's servers"),
        ({"messages": [{"role": "user", "content": [7]}]}, "not a Messages request"),
        ({"system": "word " * 110_000}, "> 128000 maximum"),
        ({"max_tokens": "many"}, "not a Messages request"),
    ],
)
async def test_a_request_that_cannot_go_is_explained(start, model, provider, fields, words):
    response = await (await start()).post("v1/messages", json=question(model) | fields)
    assert words in await complaint(response) and provider.received == []


async def test_what_any_llm_cannot_translate_is_explained(start):
    uploaded = {"role": "user", "content": [{"type": "image", "source": {"type": "file", "file_id": "file_1"}}]}
    response = await (await start()).post("v1/messages", json=question("qwen", uploaded))
    assert "not a Messages request that qwen" in await complaint(response)


async def test_a_missing_key_is_named(start, openai, monkeypatch):
    monkeypatch.delenv("LOCAL_KEY")
    response = await (await start()).post("v1/messages", json=question("qwen"))
    assert "Export LOCAL_KEY" in await complaint(response) and openai.received == []
