"""The application on the Unix socket. It is never served over TCP."""

import importlib
import pkgutil

from aiohttp import web

from routerd.daemon import api
from routerd.daemon.api.endpoint import MAX_BODY_BYTES, STATE, errors
from routerd.daemon.state import State


def application(state: State) -> web.Application:
    app = web.Application(middlewares=[errors], client_max_size=MAX_BODY_BYTES)
    app[STATE] = state
    for area in pkgutil.iter_modules(api.__path__):
        app.add_routes(getattr(importlib.import_module(f"{api.__name__}.{area.name}"), "routes", ()))
    return app
