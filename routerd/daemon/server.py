"""The daemon's process: lock, log, socket and shutdown."""

import asyncio
import logging
import os
import signal
import sys
from logging.handlers import RotatingFileHandler

from aiohttp import web

from routerd import __version__, config
from routerd.daemon import lock
from routerd.daemon.app import application
from routerd.daemon.state import State
from routerd.dashboard.site import serving
from routerd.home import Home

LOG_BYTES, LOG_FILES = 2**20, 3
SHUTDOWN_SECONDS = 2
BACKLOG = 1024

log = logging.getLogger(__name__)


def serve(home: Home) -> None:
    os.umask(0o077)
    home.prepare()
    with lock.hold(home):
        _start_log(home)
        asyncio.run(_serve(home))


def _start_log(home: Home) -> None:
    handlers: list[logging.Handler] = [RotatingFileHandler(home.log, "a", LOG_BYTES, LOG_FILES, "utf-8")]
    if sys.stderr.isatty():
        handlers.append(logging.StreamHandler())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)
    logging.getLogger("routerd").setLevel(logging.INFO)


async def _serve(home: Home) -> None:
    stopping = asyncio.Event()
    for sign in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(sign, stopping.set)
    state = State(home, config.load(home))
    runner = web.AppRunner(application(state), access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        async with serving(state):
            await web.UnixSite(runner, home.socket, backlog=BACKLOG).start()
            home.socket.chmod(0o600)
            log.info("routerd %s started", __version__)
            await stopping.wait()
    finally:
        await runner.cleanup()
        await state.close()
        home.socket.unlink(missing_ok=True)
        log.info("stopped")
