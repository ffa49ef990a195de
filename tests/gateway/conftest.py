from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web

from routerd.gateway.plan import Plan
from routerd.gateway.server import serving
from routerd.gateway.settings import ProviderSettings
from routerd.routing.catalog import Model
from tests.gateway.servers import Anthropic, Native, OpenAI

CONFIG = """
[providers.local]
api = "openai"
base_url = "{openai}/v1"
api_key_env = "LOCAL_KEY"

[providers.hosted]
api = "anthropic"
base_url = "{native}"
api_key_env = "HOSTED_KEY"

[models.qwen]
provider = "local"
id = "qwen3-coder"
price = {{input = 1, output = 2, cache_read = 0.5, cache_write_5m = 1, cache_write_1h = 1}}

[models.glm]
provider = "hosted"
id = "glm-5"
"""


@pytest.fixture
def api():
    """In place of the lenient stand-in, for `machine` too."""
    with Anthropic("dummy") as server:
        yield server


@pytest.fixture
def openai():
    with OpenAI("sk-local-0123456789") as server:
        yield server


@pytest.fixture
def native():
    with Native("sk-hosted-0123456789") as server:
        yield server


@pytest.fixture
def user(machine, api, openai, native):
    """A machine with two providers, whose client retries as it does by default. No request may be invalid."""
    machine.providers = CONFIG.format(openai=openai.url, native=native.url)
    machine.configure(machine.providers)
    machine.env |= {"LOCAL_KEY": openai.key, "HOSTED_KEY": native.key}
    del machine.env["CLAUDE_CODE_MAX_RETRIES"]
    yield machine
    assert api.rejected + openai.rejected + native.rejected == []


@pytest.fixture
async def start(api, openai, native, machine, monkeypatch):
    """Starts a gateway in this process, and gives a client of it. A handler stands in for all three servers."""
    monkeypatch.setenv("LOCAL_KEY", openai.key)
    monkeypatch.setenv("HOSTED_KEY", native.key)

    async def start(handler=None, *, address=None, daemon=None, timeout_seconds=30):
        if handler:
            runner = await run(handler)
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            address = f"http://127.0.0.1:{runner.addresses[0][1]}"
        if daemon:
            await web.UnixSite(await run(daemon), str(socket)).start()
        providers = {
            "local": ProviderSettings("openai", f"{address or openai.url}/v1", "LOCAL_KEY", timeout_seconds),
            "hosted": ProviderSettings("anthropic", address or native.url, "HOSTED_KEY", timeout_seconds),
        }
        targets = (
            Model("qwen3-coder", "qwen", provider="local", efforts=("low", "high")),
            Model("glm-5", "glm", provider="hosted"),
        )
        url = await stack.enter_async_context(serving(Plan(address or api.url, providers, targets, str(socket))))
        client = aiohttp.ClientSession(
            f"{url}/",
            connector=aiohttp.TCPConnector(limit=0),
            headers={"x-api-key": api.key, "anthropic-version": "2023-06-01"},
            auto_decompress=False,
        )
        return await stack.enter_async_context(client)

    async def run(handler):
        runner = web.ServerRunner(web.Server(handler, handler_cancellation=True), shutdown_timeout=0.01)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        return runner

    socket = machine.root / "stand-in.sock"
    async with AsyncExitStack() as stack:
        yield start
