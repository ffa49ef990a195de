import asyncio
import gzip
import socket

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from tests.gateway.asking import complaint, question

pytestmark = pytest.mark.filterwarnings("ignore:Sending a large body")
ODD_BODY = '{"model": "claude-opus-5-6",  "x": "\\ud83d é \\u00e9 [LUNAROUTE:qwen] #!qwen", "n": 1.50}'.encode()


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "v1/messages?beta=true", ODD_BODY),
        ("POST", "v1/messages", b'{"messages": [{"model": "qwen"}], "model": "claude-opus-5-6"}'),
        ("POST", "v1/messages", b"\xff not JSON"),
        ("POST", "v1/messages", b"[" * 100_000),
        ("POST", "v1/messages", b'{"model":"claude-opus-5-6","x":"%b"}' % (b"x" * 40_000_000)),
        ("PUT", "v2/new%2Fthing?a=%20b&a=c", b'{"model":"qwen"}'),
        ("GET", "v1/models?limit=5", b""),
        ("HEAD", "api/hello", b""),
    ],
    ids=["odd", "model last", "not json", "deep", "40 MB", "unknown path", "get", "head"],
)
async def test_a_request_arrives_byte_for_byte(start, method, path, body):
    arrived = []

    async def upstream(request):
        arrived.append((request.method, request.raw_path, await request.content.read(), request.headers))
        return web.Response()

    client = await start(upstream)
    headers = [("Authorization", "Bearer login"), ("anthropic-beta", "one"), ("anthropic-beta", "two")]
    response = await client.request(method, URL(path, encoded=True), data=body or None, headers=headers)

    [(*request, received)] = arrived
    assert (response.status, request == [method, f"/{path}", body]) == (200, True)
    sent = response.request_info.headers
    assert sorted(h for h in received.items() if h[0] != "Host") == sorted(h for h in sent.items() if h[0] != "Host")


@pytest.mark.parametrize("status", [200, 307, 400, 429, 529])
async def test_an_answer_arrives_with_its_status_headers_and_bytes(start, status):
    body = gzip.compress(b'{"type": "error"}')
    headers = {"retry-after": "7", "anthropic-ratelimit-unified-5h-utilization": "0.9", "content-encoding": "gzip"}
    headers |= {"location": "/elsewhere", "content-type": "application/json"}

    async def upstream(request):
        return web.Response(status=status, body=body, headers=headers)

    response = await (await start(upstream)).post("v1/messages", data=ODD_BODY, allow_redirects=False)

    assert (response.status, await response.read()) == (status, body)
    assert {name: response.headers[name] for name in headers} == headers


@pytest.mark.parametrize("model", ["claude-opus-5-6", "glm", "qwen"])
async def test_fifty_streams_flow_at_once_and_hanging_up_ends_each(start, model):
    opened, closed = asyncio.Barrier(50), asyncio.Barrier(51)
    first = b'data: {"type": "message_start", "message": {}, "choices": []}\n\n'

    async def upstream(request):
        await opened.wait()
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(first)
        try:
            await asyncio.Event().wait()
        finally:
            await closed.wait()

    async def hang_up_after_one_event():
        response = await client.post("v1/messages", json=question(model))
        event = await response.content.readuntil(b"\n\n")
        response.close()
        return event

    client = await start(upstream)
    async with asyncio.timeout(30):
        events = await asyncio.gather(*(hang_up_after_one_event() for _ in range(50)))
        await closed.wait()
    assert all(b"message_start" in event for event in events)


@pytest.mark.parametrize("model", ["claude-opus-5-6", "glm"])
async def test_hanging_up_before_any_answer_cancels_the_request(start, model):
    asked, cancelled = asyncio.Event(), asyncio.Event()

    async def upstream(request):
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    asking = asyncio.ensure_future((await start(upstream)).post("v1/messages", json=question(model)))
    await asked.wait()
    asking.cancel()
    assert await asyncio.wait_for(cancelled.wait(), 10)


async def test_a_cut_stream_is_not_passed_off_as_whole(start):
    async def upstream(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"event: ping\n\n")
        await read.wait()
        request.transport.close()
        return response

    read = asyncio.Event()
    response = await (await start(upstream)).post("v1/messages", data=ODD_BODY)
    assert await response.content.readany() == b"event: ping\n\n"
    read.set()
    with pytest.raises(aiohttp.ClientPayloadError):
        await response.read()


async def test_an_unreachable_server_is_named_and_only_claude_is_retried(start):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}"
        client = await start(address=f"http://{place}")
        for model, retry in (("claude-opus-5-6", None), ("qwen", "false")):
            response = await client.post("v1/messages", json=question(model))
            assert (response.status, response.headers.get("x-should-retry")) == (502, retry)
            assert "cannot reach" in await complaint(response) and place in await complaint(response)


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/v1/messages", {}),
        ("/guéss/v1/messages", {}),
        ("v1/messages", {"origin": "https://example.invalid"}),
        ("v1/messages", {"sec-fetch-site": "cross-site"}),
        ("v1/messages", {"host": "localhost.example.invalid"}),
    ],
)
async def test_only_its_own_client_is_served(start, api, openai, path, headers):
    client = await start()
    for model in ("claude-opus-5-6", "qwen"):
        assert (await client.post(path, json=question(model), headers=headers)).status == 403
    assert api.received == openai.received == []


async def test_a_request_over_the_limit_is_refused(start, api, monkeypatch):
    monkeypatch.setattr("routerd.gateway.body.MAX_BYTES", 2**20)

    async def chunks():
        for _ in range(3):
            yield b" " * 2**19

    client = await start()
    for data in (b" " * (2**20 + 1), chunks()):
        response = await client.post("v1/messages", data=data)
        assert (response.status, api.received) == (413, [])
        assert "over 1 MB" in await complaint(response)


async def test_the_users_proxy_is_used(start, aiohttp_raw_server, monkeypatch):
    async def proxy(request):
        return web.Response(text=request.raw_path)

    monkeypatch.setenv("http_proxy", f"127.0.0.1:{(await aiohttp_raw_server(proxy)).port}")
    monkeypatch.setenv("no_proxy", "")
    client = await start(address="http://127.0.0.2:9/base/")
    assert await (await client.get("v1/models")).text() == "http://127.0.0.2:9/base/v1/models"
