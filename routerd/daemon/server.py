"""The daemon's process: lock, log, socket, upkeep and shutdown."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from aiohttp import web

from routerd import __version__, config
from routerd.claude import plugin
from routerd.daemon import edition, lifecycle, lock, systemd
from routerd.daemon.app import application
from routerd.daemon.state import State
from routerd.dashboard.site import serving
from routerd.errors import UserError
from routerd.home import Home

LOG_BYTES, LOG_FILES = 2**20, 3
SHUTDOWN_SECONDS = 2
UPKEEP_SECONDS = 5
BACKLOG = 1024
SWITCH_SECONDS = 0.0002
RESTART_STATUS = 75  # EX_TEMPFAIL, on which systemd starts the service again

log = logging.getLogger(__name__)


def serve(home: Home) -> None:
    os.umask(0o077)
    # By default, a decision would wait 5 ms for the interpreter's lock after each system call while a thread works.
    sys.setswitchinterval(SWITCH_SECONDS)
    home.prepare()
    activated = systemd.activated_socket()
    lock.take(home)
    _start_log(home)
    try:
        again = asyncio.run(_serve(home, activated))
    except Exception as error:  # a service manager or a client that woke it shows no standard error
        log.error("the daemon failed: %s", error, exc_info=not isinstance(error, UserError | OSError))
        raise
    if again and activated:
        sys.exit(RESTART_STATUS)
    if again:
        os.execv(sys.executable, lifecycle.FOREGROUND)


def _start_log(home: Home) -> None:
    handlers: list[logging.Handler] = [RotatingFileHandler(home.log, "a", LOG_BYTES, LOG_FILES, "utf-8")]
    if sys.stderr.isatty():
        handlers.append(logging.StreamHandler())
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)
    logging.getLogger("routerd").setLevel(logging.INFO)
    logging.raiseExceptions = False  # on a full disk, a traceback for each line would fill start.log too


async def _serve(home: Home, activated: socket.socket | None) -> bool:
    """Serve until stopped, and say whether to start again."""
    stopping = asyncio.Event()
    for sign in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(sign, stopping.set)
    state = State(home, config.load(home))
    # aiohttp would quote a malformed request, prompt and all, in the log.
    silent = logging.Logger("socket", logging.CRITICAL)
    runner = web.AppRunner(application(state), access_log=None, logger=silent, shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        async with serving(state):
            if activated:
                await web.SockSite(runner, activated, backlog=BACKLOG).start()
            else:
                await web.UnixSite(runner, home.socket, backlog=BACKLOG).start()
                home.socket.chmod(0o600)
            _refresh_plugin(home)
            gc.freeze()  # the imported modules live for ever, and need not lengthen each collection
            systemd.notify("READY=1")
            log.info("routerd %s started", __version__)
            return await _keep_up(state, stopping, own_socket=not activated)
    finally:
        await runner.cleanup()
        await state.close()
        log.info("stopped")


def _refresh_plugin(home: Home) -> None:
    try:
        if home.plugin.exists():
            plugin.write(home)
    except OSError as error:
        log.error("Could not refresh the plugin: %s", error)


async def _keep_up(state: State, stopping: asyncio.Event, *, own_socket: bool) -> bool:
    home = state.home
    held, listening = _inode(home.lock), _inode(home.socket)
    while not stopping.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), UPKEEP_SECONDS)
        systemd.notify("WATCHDOG=1")
        if _inode(home.lock) != held:
            return False  # the home was deleted, and may have a new daemon already
        state.reload()
        if stopping.is_set():
            break
        if own_socket and _inode(home.socket) != listening:
            log.warning("the socket was deleted, so the daemon is restarting")
            return True
        if edition.on_disk() not in (None, edition.RUNNING) and not state.sessions.busy():
            log.info("routerd was upgraded, so the daemon is restarting")
            return True
    if own_socket:
        home.socket.unlink(missing_ok=True)
    return False


def _inode(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None
