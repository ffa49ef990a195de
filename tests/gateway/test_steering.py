import asyncio

import pytest
from aiohttp import web

from routerd.gateway import steering
from tests.gateway.asking import question
from tests.support.api import Reply

OPUS, HAIKU = "claude-opus-5-6", "claude-haiku-5-5"
PROMPT = {"role": "user", "content": "hello"}
CONVERSATION = (PROMPT, {"role": "assistant", "content": "hi"}, PROMPT)


def marked(kind):
    return {"x-claude-code-session-id": "session", "x-claude-code-request-class": kind}


def choosing(model, by_mod):
    async def daemon(request):
        daemon.asked.append((await request.json(), dict(request.headers)))
        return web.json_response({"route": {"model": model, "effort": "low"}, "by_mod": by_mod})

    daemon.asked = []
    return daemon


@pytest.mark.parametrize(
    ("by_mod", "kind", "messages", "follows"),
    [
        (False, "main", [PROMPT], True),
        (False, "subagent", [PROMPT], True),
        (True, "main", CONVERSATION, False),
        (True, "compaction", CONVERSATION, True),
        (True, "auxiliary", CONVERSATION, True),
        (False, "auxiliary", [PROMPT], False),
    ],
)
async def test_which_requests_follow_the_daemon(start, api, openai, by_mod, kind, messages, follows):
    client = await start(daemon=choosing("qwen", by_mod))
    await client.post("v1/messages", json=question(OPUS, *messages), headers=marked(kind))
    assert (api.routes, openai.routes) == (([], ["qwen3-coder/low"]) if follows else (["opus/None"], []))


@pytest.mark.parametrize(
    ("fields", "model"),
    [
        ({}, HAIKU),
        ({"stream": False}, HAIKU),
        ({"tools": []}, OPUS),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, OPUS),
        ({"tool_choice": {"type": "tool", "name": "Read"}}, OPUS),
    ],
)
async def test_an_old_clients_requests_are_told_apart_by_their_tools(start, api, fields, model):
    client = await start(daemon=choosing(HAIKU, by_mod=False))
    await client.post("v1/messages", json=question(OPUS, **fields), headers={"x-claude-code-session-id": "session"})
    assert [seen.model for seen in api.received] == [model]


async def test_the_daemon_hears_two_ids_once_in_a_session_with_a_mod(start, api):
    daemon = choosing(HAIKU, by_mod=True)
    client = await start(daemon=daemon)
    for _ in range(3):
        await client.post("v1/messages", json=question(OPUS), headers=marked("main"))
    [(body, headers)] = daemon.asked
    assert body == {"session_id": "session", "agent_id": None} and api.key not in str(headers)


async def test_only_the_model_changes_and_a_refusal_undoes_it(start, api):
    api.script = lambda seen: Reply(status=400) if seen.model == HAIKU else None
    client = await start(daemon=choosing(HAIKU, by_mod=False))
    response = await client.post("v1/messages", json=question(OPUS), headers=marked("main"))
    assert response.status == 200
    assert [seen.body for seen in api.requests] == [question(HAIKU), question(OPUS)]


async def answers_garbage(request):
    return web.Response(text="garbage")


@pytest.mark.parametrize("daemon", [None, answers_garbage])
async def test_without_the_daemons_answer_a_request_goes_as_it_is(start, api, daemon):
    await (await start(daemon=daemon)).post("v1/messages", json=question(OPUS), headers=marked("main"))
    assert api.routes == ["opus/None"]


async def test_a_hung_daemon_is_waited_for_once(start, api, monkeypatch):
    async def hung(request):
        asked.append(request)
        await asyncio.Event().wait()

    asked = []
    monkeypatch.setattr(steering, "ANSWER_SECONDS", 0.1)
    client = await start(daemon=hung)
    for _ in range(3):
        await client.post("v1/messages", json=question(OPUS), headers=marked("main"))
    assert len(api.requests) == 3 and len(asked) <= 1
