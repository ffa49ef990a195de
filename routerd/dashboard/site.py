"""The dashboard's port. The pages are imported at the first request, so a daemon that nobody looks at stays small."""

import asyncio
import errno
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from aiohttp import web

from routerd.daemon.state import State

if TYPE_CHECKING:
    from routerd.dashboard.app import Dashboard

ADDRESS = "127.0.0.1"
SHUTDOWN_SECONDS = 0.2

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(state: State) -> AsyncIterator[None]:
    """Listen on the configured port, or on a free one if that is taken. With neither, routing still goes on."""
    dashboard: Dashboard | None = None
    loading = asyncio.Lock()

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        nonlocal dashboard
        async with loading:
            dashboard = dashboard or await asyncio.to_thread(_load, state)
        state.reload()
        return await dashboard.handle(request)

    # A sign-in link holds a secret, so there is no access log, and a malformed request is not quoted in the other.
    server = web.Server(handle, access_log=None, logger=logging.Logger("dashboard", logging.CRITICAL))
    runner = web.ServerRunner(server, shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    for port in (state.config.dashboard.port, 0):
        try:
            _check_ipv6(port)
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
        if dashboard:
            dashboard.close()


def _check_ipv6(port: int) -> None:
    """Browsers try `localhost` on ::1 first, so a server there would get the sign-in link in the dashboard's place."""
    try:
        socket.create_server(("::1", port), family=socket.AF_INET6).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:  # any other means that there is no IPv6
            raise


def _load(state: State) -> "Dashboard":
    from routerd.dashboard.app import Dashboard

    return Dashboard(state)
