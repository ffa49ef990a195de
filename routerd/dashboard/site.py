"""The dashboard's port. The pages are imported at the first request, so a daemon that nobody looks at stays small."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from routerd.daemon.state import State

ADDRESS = "127.0.0.1"
SHUTDOWN_SECONDS = 0.2

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(state: State) -> AsyncIterator[None]:
    """Listen on the configured port, or on a free one if that is taken. With neither, routing still goes on."""

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        state.reload()
        return web.Response(status=503, text="The dashboard is not built yet.")

    # No access log: a sign-in link holds a secret.
    runner = web.ServerRunner(web.Server(handle, access_log=None), shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    for port in (state.config.dashboard.port, 0):
        try:
            await web.TCPSite(runner, ADDRESS, port).start()
        except OSError as error:
            log.warning("the dashboard cannot use port %d: %s", port, error.strerror)
        else:
            state.dashboard_url = f"http://localhost:{runner.addresses[0][1]}"
            break
    try:
        yield
    finally:
        await runner.cleanup()
