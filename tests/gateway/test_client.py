"""The real Claude Code through the gateway alone, with `--model` in place of a tag."""

import asyncio
import json

import pytest

from routerd.gateway import answering
from tests.support.api import Reply


@pytest.fixture
def claude(user):
    async def run(client, *flags):
        address = str(client._base_url).rstrip("/")
        options = {"env": {"ANTHROPIC_BASE_URL": address}, "check": False}
        done = await asyncio.to_thread(user.claude, "go", "--output-format", "json", *flags, **options)
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize(("cut_after", "status"), [(None, 400), (2, 200), (6, 200)])
async def test_a_failing_provider_is_asked_once_and_named(start, claude, api, openai, cut_after, status):
    openai.cut_after = cut_after
    openai.script = lambda seen: Reply("Reading it.", [("Read", {"file_path": "/absent"})], status=status)
    result = await claude(await start(), "--model", "qwen")
    assert result["is_error"] and "routerd gateway: qwen (provider local" in result["result"]
    assert (len(openai.received), api.received) == (1, [])


async def test_a_silent_provider_is_asked_once(start, claude, monkeypatch):
    async def silent(request):
        asked.append(request)
        await asyncio.Event().wait()

    asked = []
    monkeypatch.setattr(answering, "PING_SECONDS", 0.05)
    result = await claude(await start(silent, timeout_seconds=0.3), "--model", "glm")
    assert "was silent for 0.3 s" in result["result"] and len(asked) == 1


async def test_a_session_goes_to_each_provider_and_back(start, claude, user, api, openai, native):
    (user.project / "note.txt").write_text("the note's words")
    calls = [("Read", {"file_path": str(user.project / "note.txt")}), ("ToolSearch", {"query": "select:WebFetch"})]
    for server in (api, openai, native):
        server.script = lambda seen: None if seen.step else Reply(tools=calls)
    client = await start()
    for number, model in enumerate(["opus", "qwen", "glm", "qwen", "opus"]):
        result = await claude(client, "--model", model, *["--continue"][:number])
        assert result["result"].startswith("reply from") and result["num_turns"] == 3
    assert [len(server.requests) for server in (api, openai, native)] == [4, 4, 2]
    assert "the note's words" in openai.requests[0].text and "reply from glm-5" in api.requests[-1].text
