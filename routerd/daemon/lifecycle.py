"""Finding, starting and stopping the daemon, from a client."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from routerd.daemon import edition, lock, wire
from routerd.errors import UserError
from routerd.home import Home

PROBE_SECONDS = 2
START_SECONDS = 60
STOP_SECONDS = 15
STARTING_SECONDS = 10  # for this long after it took the lock, a silent daemon is not taken to be frozen
FOREGROUND = (sys.executable, "-P", "-m", "routerd", "start", "--foreground")


def probe(home: Home) -> dict[str, Any] | None:
    """The greeting of a daemon that answers."""
    try:
        greeting = wire.post(home.socket, "/hello", {}, PROBE_SECONDS)
    except (OSError, UserError):
        return None
    return greeting if isinstance(greeting, dict) and "edition" in greeting else None


def start(home: Home) -> dict[str, Any]:
    """The greeting of a ready daemon. One that is absent, frozen or outdated is replaced."""
    if (greeting := probe(home)) and _is_current(greeting):
        return greeting
    home.prepare()
    with _turnstile(home):
        _wait(lambda: not _is_starting(home) or probe(home), STARTING_SECONDS)
        if (greeting := probe(home)) and _is_current(greeting):
            return greeting
        return _replace(home, frozen=not greeting)


def stop(home: Home) -> bool:
    """Stop the daemon, and say whether there was one."""
    from routerd.daemon import service

    running = bool(lock.holder(home))
    if managed := service.installed(home):
        managed.stop()
    _end(home)
    return running


def environment(home: Home) -> dict[str, str]:
    """Only what the daemon needs, so that no Claude or provider credential reaches it."""
    names = ("HOME", "PATH", "LANG", "TZ", "TMPDIR", "CLAUDE_CONFIG_DIR")
    kept = {name: value for name, value in os.environ.items() if name in names or name[:3] == "LC_"}
    return kept | home.variables | {"MALLOC_ARENA_MAX": "1"}  # glibc would keep a heap for each thread


def _is_current(greeting: dict[str, Any]) -> bool:
    return not greeting["replaced"] and bool(greeting["edition"] >= edition.RUNNING)


def _is_starting(home: Home) -> bool:
    """Whether a daemon has just taken the lock, and has not made its socket yet."""
    if not lock.holder(home):
        return False
    locked_at = home.lock.stat().st_mtime
    with suppress(FileNotFoundError):
        if home.socket.stat().st_mtime > locked_at:
            return False
    return 0 <= time.time() - locked_at < STARTING_SECONDS


@contextmanager
def _turnstile(home: Home) -> Iterator[None]:
    """Of many clients that find no daemon, one starts it and the others wait."""
    with (home.data / "start.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _replace(home: Home, *, frozen: bool) -> dict[str, Any]:
    import subprocess

    from routerd.daemon import service

    _end(home, gently=not frozen)
    if managed := service.installed(home):
        from routerd import config

        config.load(home)  # the manager would not pass this error on
        managed.start(FOREGROUND, environment(home))
        _wait(lambda: probe(home), START_SECONDS)
        failure = ""
    else:
        output = home.data / "start.log"
        with output.open("w") as errors:
            child = subprocess.Popen(
                FOREGROUND,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd="/",
                env=environment(home),
                start_new_session=True,
            )
        _wait(lambda: child.poll() is not None or probe(home), START_SECONDS)
        failure = output.read_text().strip().removeprefix("Error: ")
    if greeting := probe(home):
        return greeting
    raise UserError(failure or f"the daemon did not start. See {home.log}.")


def _end(home: Home, *, gently: bool = True) -> None:
    """End the lock's holder. Killing it loses no record, since each is on disk before it is acknowledged."""
    if not (pid := lock.holder(home)):
        return
    for signs in [(signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)][not gently :]:
        with suppress(ProcessLookupError):
            for sign in signs:
                os.kill(pid, sign)
        if _wait(lambda: lock.holder(home) != pid, STOP_SECONDS):
            return
    raise UserError(f"process {pid} would not stop. Look for a stalled disk under {home.data}.")


def _wait(done: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
