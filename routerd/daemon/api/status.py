"""What the daemon says of itself."""

import os

from aiohttp import web

from routerd import __version__
from routerd.daemon.api.endpoint import Nothing, endpoint
from routerd.daemon.state import State

routes = web.RouteTableDef()


@endpoint(routes, "/status")
async def status(state: State, _: Nothing) -> dict[str, object]:
    return {
        "running": True,
        "pid": os.getpid(),
        "socket": str(state.home.socket),
        "dashboard": state.dashboard_url,
        "version": __version__,
    }
