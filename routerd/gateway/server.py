"""The gateway's process: reads a plan from standard input, prints its address, and serves until that input closes."""

import asyncio
import logging
import os
import re
import secrets
import sys
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import msgspec
from aiohttp import web

from routerd.gateway import network, portable
from routerd.gateway.answering import Answering
from routerd.gateway.body import Body
from routerd.gateway.failure import Failure
from routerd.gateway.plan import Plan
from routerd.gateway.provider import Provider
from routerd.gateway.steering import Steering
from routerd.gateway.upstream import Upstream, relay
from routerd.routing.catalog import plain_name

MESSAGES, COUNT_TOKENS = "/v1/messages", "/v1/messages/count_tokens"
MODEL_REFUSED = (400, 403, 404)
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")


class Gateway:
    def __init__(self, plan: Plan, session: aiohttp.ClientSession, steering: Steering) -> None:
        self.secret = secrets.token_urlsafe(24)
        self.upstream = Upstream(session, plan.upstream)
        self.targets = {
            plain_name(target.name): Answering(Provider(session, target, plan.providers[target.provider]))
            for target in plan.targets
            if target.provider
        }
        self.steering = steering

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            path = self._admit(request)
            return await self._forward(request, path, Body(request))
        except Failure as failure:
            return failure.response()
        except Exception as error:
            # Its text is left out, for that may quote a header or a prompt.
            where = traceback.extract_tb(error.__traceback__)[-1]
            return Failure(f"a fault in routerd: {type(error).__name__} in {where.name}. Please report it").response()

    def _admit(self, request: web.BaseRequest) -> str:
        """The path that follows the secret. A browser is refused even if it has learnt that."""
        secret, _, path = request.raw_path[1:].partition("/")
        known = secret.isascii() and secrets.compare_digest(secret, self.secret)
        from_page = "origin" in request.headers or "sec-fetch-site" in request.headers
        if not known or from_page or not LOOPBACK_HOST.fullmatch(request.headers.get("host", "")):
            raise Failure("this gateway serves only the client that it was started for", 403)
        return f"/{path}"

    async def _forward(self, request: web.BaseRequest, path: str, body: Body) -> web.StreamResponse:
        endpoint = path.partition("?")[0]
        named = await body.model() if request.method == "POST" and endpoint in (MESSAGES, COUNT_TOKENS) else ""
        route = await self.steering.route(request.headers, body) if named and endpoint == MESSAGES else None
        model = route.model if route else named
        if target := self.targets.get(plain_name(model)):
            if not (fields := await body.fields()):
                raise Failure("the request is not a JSON object, or is nested too deeply", 400)
            if endpoint == COUNT_TOKENS:
                return web.json_response({"input_tokens": portable.estimated_tokens(fields)})
            return await target.respond(request, fields, route.effort if route else None)
        if plain_name(model) != plain_name(named) and (renamed := await body.naming(model)):
            answer = await self.upstream.send(request, path, renamed)
            if answer.status not in MODEL_REFUSED or plain_name(named) in self.targets:
                return await relay(answer, request)
            # The request was shaped for the model that it names, so that one is asked instead.
            answer.close()
        return await relay(await self.upstream.send(request, path, await body.flowing()), request)


@asynccontextmanager
async def serving(plan: Plan) -> AsyncIterator[str]:
    """Serve on a free loopback port. Yields the base URL, whose path is the secret."""
    steering = Steering(plan.daemon_socket)
    async with network.session() as session, steering.session:
        gateway = Gateway(plan, session, steering)
        server = web.Server(
            gateway.handle,
            handler_cancellation=True,
            access_log=None,
            auto_decompress=False,
            read_bufsize=network.BUFFER_BYTES,
            max_field_size=network.BUFFER_BYTES,
        )
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/{gateway.secret}"
        finally:
            await runner.cleanup()


async def main() -> None:
    # Nothing is logged: aiohttp quotes a malformed request, credentials and all.
    logging.disable()
    async with serving(msgspec.json.decode(sys.stdin.buffer.readline(), type=Plan)) as address:
        print(address, flush=True)
        # The launcher holds the other end, so this returns however the launcher ends.
        await asyncio.to_thread(sys.stdin.buffer.read)
        os._exit(0)  # there is nothing to save, and an import may still be under way


if __name__ == "__main__":
    asyncio.run(main())
