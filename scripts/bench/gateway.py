"""The delay that the gateway adds before a reply's first byte, beside LiteLLM's proxy. Everything stays on loopback.

uv run python -m scripts.bench.gateway [--litellm PATH_TO_ITS_COMMAND]
"""

import argparse
import asyncio
import http.client
import json
import multiprocessing
import os
import random
import secrets
import socket
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

from routerd.config import Config
from routerd.gateway.launch import gateway
from routerd.gateway.settings import ProviderSettings
from routerd.home import Home
from routerd.routing.catalog import ModelSettings

ROUNDS = {100_000: 200, 5_000_000: 15}  # by the request's size in bytes
WARM_UP = 3
STREAMS, HOLD_SECONDS = 50, 1
CLAUDE = "claude-sonnet-5-6"
KEY = f"sk-{secrets.token_hex(32)}"  # LiteLLM does not start without one
HEADERS = {
    "content-type": "application/json",
    "x-api-key": KEY,
    "anthropic-version": "2023-06-01",
    "x-claude-code-session-id": "bench",
    "x-claude-code-request-class": "main",
}
# LiteLLM listens on every address and fetches these tables unless told otherwise.
LITELLM_TABLES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
LITELLM_OFFLINE = {f"LITELLM_LOCAL_{table}": "True" for table in LITELLM_TABLES} | {
    "LITELLM_TELEMETRY_DISABLED": "true",
    "LITELLM_MASTER_KEY": KEY,
    "LITELLM_LOG": "ERROR",
}


def stand_in(listener, daemon_socket):
    """Both APIs, and a daemon that reports a session with the mod."""
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": CLAUDE, "content": [], "usage": usage}
    events = [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "answered"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    messages = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    head = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "coder"}
    choices = [{"delta": {"role": "assistant", "content": "answered"}}, {"delta": {}, "finish_reason": "stop"}]
    chat = [f"data: {json.dumps(head | {'choices': [choice | {'index': 0}]})}\n\n" for choice in choices]

    async def handle(request):
        while await request.content.readany():
            pass
        if request.path == "/gateway/route":
            return web.json_response({"by_mod": True})
        first, *rest = [*chat, "data: [DONE]\n\n"] if "chat" in request.path else messages
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(first.encode())
        await asyncio.sleep(float(request.headers.get("x-hold", 0)))
        await response.write_eof("".join(rest).encode())
        return response

    async def serve():
        runner = web.ServerRunner(web.Server(handle, read_bufsize=2**20))
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await web.UnixSite(runner, daemon_socket).start()
        await asyncio.Event().wait()

    asyncio.run(serve())


def conversation(model, size):
    """A tool loop whose results are pieces of the standard library's source."""
    source, pick = Path(argparse.__file__).read_text(), random.Random(0)
    messages, length = [{"role": "user", "content": "Review this module."}], 0
    while length < size:
        start, call = pick.randrange(len(source) - 6000), f"toolu_{len(messages)}"
        use = {"type": "tool_use", "id": call, "name": "Read", "input": {"offset": start}}
        result = {"type": "tool_result", "tool_use_id": call, "content": source[start : start + pick.randrange(6000)]}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
        length += len(json.dumps(messages[-2:]))
    tools = [{"name": "Read", "description": "Reads a file", "input_schema": {"type": "object"}}]
    return json.dumps(
        {"model": model, "messages": messages, "tools": tools, "max_tokens": 1000, "stream": True}
    ).encode()


class Client:
    def __init__(self, address):
        url = urlsplit(address)
        self.connection = http.client.HTTPConnection(url.netloc, timeout=120)
        self.path = f"{url.path}/v1/messages"

    def first_byte(self, body, **headers):
        began = time.perf_counter()
        self.connection.request("POST", self.path, body, HEADERS | headers)
        response = self.connection.getresponse()
        first = response.read(1)
        seconds = time.perf_counter() - began
        answer = first + response.read()
        assert response.status == 200 and b"answered" in answer, answer
        return seconds

    def close(self):
        self.connection.close()


@contextmanager
def litellm(command, folder, upstream):
    claude = {"model": f"anthropic/{CLAUDE}", "api_base": upstream, "api_key": "dummy"}
    qwen = {"model": "hosted_vllm/coder", "api_base": f"{upstream}/v1", "api_key": "dummy"}
    models = [{"model_name": name, "litellm_params": settings} for name, settings in ((CLAUDE, claude), ("qwen", qwen))]
    (folder / "litellm.yaml").write_text(json.dumps({"model_list": models}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | LITELLM_OFFLINE | {"ANTHROPIC_API_BASE": upstream, "ANTHROPIC_API_KEY": "dummy"}
    arguments = ["--host", "127.0.0.1", "--port", str(port), "--config", "litellm.yaml"]
    with subprocess.Popen([command, *arguments], env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                assert process.poll() is None, "LiteLLM did not start"
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def compare(title, model, upstream, addresses):
    """Each round asks every address in turn, so that all meet the same load."""
    for size, rounds in ROUNDS.items():
        body = conversation(model, size)
        with ExitStack() as stack:
            clients = [stack.enter_context(closing(Client(address))) for address in (upstream, *addresses.values())]
            times = [[client.first_byte(body) for client in clients] for _ in range(WARM_UP + rounds)][WARM_UP:]
        direct, *through = (1000 * statistics.median(column) for column in zip(*times, strict=True))
        print(f"{title}, {size // 1000} kB, median of {rounds}: {direct:.2f} ms with no gateway")
        for name, median in zip(addresses, through, strict=True):
            print(f"  {name:<24} adds {median - direct:7.2f} ms  {(median - direct) / (through[0] - direct):6.1f}x")


def hold_streams(address):
    def hold(body):
        with closing(Client(address)) as client:
            return client.first_byte(body, **{"x-hold": str(HOLD_SECONDS)})

    bodies, began = [conversation(CLAUDE, 100_000)] * STREAMS, time.perf_counter()
    with ThreadPoolExecutor(STREAMS) as pool:
        slowest = max(pool.map(hold, bodies))
    whole = time.perf_counter() - began
    print(f"{STREAMS} streams of {HOLD_SECONDS} s at once: {whole:.2f} s, slowest first byte {1000 * slowest:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--litellm", type=lambda path: Path(path).absolute())
    peer = parser.parse_args().litellm
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        upstream, home = f"http://127.0.0.1:{listener.getsockname()[1]}", Home(folder)
        home.prepare()
        server = multiprocessing.Process(target=stand_in, args=(listener, str(home.socket)))
        server.start()
        stack.callback(server.kill)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(HOME=str(folder), PATH=os.defpath, ANTHROPIC_BASE_URL=upstream)

        providers = {"local": ProviderSettings("openai", f"{upstream}/v1")}
        config = Config(providers=providers, models={"qwen": ModelSettings("local", window=max(ROUNDS))})
        theirs = {"LiteLLM": stack.enter_context(litellm(peer, folder, upstream))} if peer else {}
        began = time.perf_counter()
        ours = {"routerd": stack.enter_context(gateway(home, config))["ANTHROPIC_BASE_URL"]}
        print(f"Started in {time.perf_counter() - began:.2f} s, at a load of {os.getloadavg()[0]:.1f}")

        compare("Translated for OpenAI", "qwen", upstream, ours | theirs)
        unparsed = {"LiteLLM's pass-through": f"{theirs['LiteLLM']}/anthropic"} if peer else {}
        compare("Passed to Claude", CLAUDE, upstream, ours | theirs | unparsed)
        hold_streams(ours["routerd"])


if __name__ == "__main__":
    main()
