"""What the daemon says of itself."""

import os
import time

from aiohttp import web

from routerd import __version__
from routerd.daemon import edition
from routerd.daemon.api.endpoint import Nothing, endpoint
from routerd.daemon.state import State

routes = web.RouteTableDef()


@endpoint(routes, "/hello")
async def hello(state: State, _: Nothing) -> dict[str, object]:
    """Every version must understand this, since it is how a newer client finds an older daemon."""
    return {"pid": os.getpid(), "edition": edition.RUNNING, "replaced": edition.on_disk() != edition.RUNNING}


@endpoint(routes, "/status")
async def status(state: State, _: Nothing) -> dict[str, object]:
    import psutil

    return {
        "running": True,
        "pid": os.getpid(),
        "socket": str(state.home.socket),
        "dashboard": state.dashboard_url,
        "version": __version__,
        "uptime_seconds": round(time.time() - state.started_at),
        "memory_bytes": psutil.Process().memory_info().rss,
        "sessions": len(state.sessions.live()),
        "repositories": state.repositories.summaries(),
        "problems": {"configuration": state.config_problem, "ledger": state.ledger.problem},
    }
