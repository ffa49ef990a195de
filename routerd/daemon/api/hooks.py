"""The one route that command hooks call. Its reply is what the shim prints."""

import time

from aiohttp import web

from routerd.claude.hooks import Call
from routerd.daemon.api.endpoint import endpoint
from routerd.daemon.hooks.session import Hooks
from routerd.daemon.state import State

routes = web.RouteTableDef()


@endpoint(routes, "/hook")
async def hook(state: State, call: Call) -> str:
    hooks = Hooks(state, call, time.time())
    chosen = hooks.conversation.choices
    output = await hooks.answer()
    if hooks.conversation.choices != chosen:
        await state.sessions.save()
    return output.text(call.payload.hook_event_name)
