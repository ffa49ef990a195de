"""A socket route as a typed function: JSON in, JSON out.

routes = web.RouteTableDef()

@endpoint(routes, "/area/thing")
async def thing(state: State, ask: Ask) -> Answer: ...
"""

import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, get_type_hints

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from routerd.daemon.state import State
from routerd.errors import UserError
from routerd.surrogates import mended_json

STATE = web.AppKey("state", State)
MAX_BODY_BYTES = 16 * 2**20

Function = TypeVar("Function", bound=Callable[[State, Any], Awaitable[object]])
log = logging.getLogger(__name__)


class Nothing(msgspec.Struct):
    """The body of a route that takes no arguments."""


def endpoint(routes: web.RouteTableDef, path: str) -> Callable[[Function], Function]:
    """Serve a function whose second parameter's type describes the body. A `str` result is sent as plain text."""

    def register(function: Function) -> Function:
        decoder = msgspec.json.Decoder(list(get_type_hints(function).values())[1])

        @routes.post(path)
        async def handle(request: web.Request) -> web.Response:
            state = request.app[STATE]
            state.reload()  # one stat, and no request can miss an edit saved just before it
            result = await function(state, _decode(decoder, await request.read()))
            # The shim parses nothing, so this header is how it tells the daemon from garbage.
            return (
                web.Response(text=result, headers={"Server": "routerd"}) if isinstance(result, str) else _json(result)
            )

        return function

    return register


@web.middleware
async def errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Every failure is JSON with an `error` that a person can act on."""
    try:
        if (request.content_length or 0) > MAX_BODY_BYTES:  # refused before any of it is read
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, request.content_length or 0)
        return await handler(request)
    except UserError as error:
        return _json({"error": str(error)}, 400)
    except web.HTTPRequestEntityTooLarge:
        return _json({"error": f"the request is over {MAX_BODY_BYTES >> 20} MB. Send less."}, 413)
    except web.HTTPException as error:
        return _json({"error": f"{error.reason}: {request.path}. Run `routerd restart`."}, error.status)
    except Exception as error:
        log.exception("%s failed", request.path)
        return _json({"error": f"the daemon failed with {type(error).__name__}. See `routerd logs`."}, 500)


def _decode(decoder: msgspec.json.Decoder[Any], body: bytes) -> Any:
    try:
        try:
            return decoder.decode(body)
        except (msgspec.DecodeError, UnicodeError):
            # msgspec refuses invalid UTF-8, and the half of an emoji that JavaScript sends for a cut string.
            value = json.loads(body.decode(errors="replace"))
            return decoder.decode(mended_json(value))
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"the request is not the JSON that this route takes: {error}") from None


def _json(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")
