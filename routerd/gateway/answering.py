"""A provider's answer on its way to the client: streamed with pings, or whole."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import aclosing, suppress

from aiohttp import web

from routerd.gateway.body import Json, encoded
from routerd.gateway.failure import Failure
from routerd.gateway.provider import Provider
from routerd.gateway.reply import Reply

PING_SECONDS = 15.0  # the client gives up on a stream that is silent for 300
RETRY_SECONDS = 10
TURN_HEADERS = ("x-claude-code-session-id", "x-claude-code-agent-id", "x-claude-code-prompt-id")


class Answering:
    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        # When a stream fails, Claude Code asks once more without streaming. It is told of the failure then, rather
        # than have the provider do the work, and charge for it, twice.
        self.broken: dict[tuple[str | None, ...], tuple[float, Failure]] = {}

    async def respond(self, request: web.BaseRequest, body: Json, effort: str | None) -> web.StreamResponse:
        turn = tuple(map(request.headers.get, TURN_HEADERS))
        self.broken = {key: entry for key, entry in self.broken.items() if entry[0] > time.monotonic()}
        broken = self.broken.pop(turn, None)
        reply = Reply(self.provider.target.name, self.provider.reasoning)
        async with aclosing(self.provider.answer(body, effort, reply)) as batches:
            if not body.get("stream"):
                if broken and any(turn):
                    raise broken[1]
                async for _ in batches:
                    pass
                return web.Response(body=encoded(reply.message()), content_type="application/json")
            stream = _EventStream(request)
            pinging = asyncio.create_task(stream.ping())
            try:
                async for events in batches:
                    await stream.send(events)
            except Failure as failure:
                if not stream.response.prepared:
                    raise
                self.broken[turn] = (time.monotonic() + RETRY_SECONDS, failure)
                await stream.send([failure.event()])
            finally:
                pinging.cancel()
            return stream.response


class _EventStream:
    """Its headers wait for the first event, so that an early failure can still be a plain error response."""

    def __init__(self, request: web.BaseRequest) -> None:
        self.request = request
        self.response = web.StreamResponse(headers={"content-type": "text/event-stream", "cache-control": "no-cache"})

    async def send(self, events: Iterable[Json]) -> None:
        if data := b"".join(b"event: %b\ndata: %b\n\n" % (event["type"].encode(), encoded(event)) for event in events):
            with suppress(ConnectionError):  # the client has gone, and this handler is about to be cancelled
                await self.response.prepare(self.request)
                await self.response.write(data)

    async def ping(self) -> None:
        while True:
            await asyncio.sleep(PING_SECONDS)
            await self.send([{"type": "ping"}])
