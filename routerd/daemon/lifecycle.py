"""Finding, starting and stopping the daemon, from a client."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from routerd.daemon import lock, wire
from routerd.errors import UserError
from routerd.home import Home

PROBE_SECONDS = 3
START_SECONDS = 60
STOP_SECONDS = 10


def probe(home: Home) -> dict[str, Any] | None:
    """The running daemon's status."""
    try:
        status: dict[str, Any] = wire.post(home.socket, "/status", {}, PROBE_SECONDS)
    except OSError:
        return None
    return status


def start(home: Home) -> dict[str, Any]:
    """The status of a ready daemon, which is started if there is none."""
    if status := probe(home):
        return status
    home.prepare()
    with (home.data / "start.lock").open("w") as turnstile:
        fcntl.flock(turnstile, fcntl.LOCK_EX)
        return probe(home) or _launch(home)


def stop(home: Home) -> bool:
    """Stop the daemon, and say whether there was one."""
    pid = lock.holder(home)
    if not pid:
        return False
    for sign in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, sign)
        if _wait(lambda: lock.holder(home) != pid, STOP_SECONDS):
            return True
    raise UserError(f"process {pid} would not stop. Look for a stalled disk under {home.data}.")


def _launch(home: Home) -> dict[str, Any]:
    import subprocess

    stop(home)  # one that holds the lock without answering is frozen
    output = home.data / "start.log"
    with output.open("w") as errors:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "routerd", "start", "--foreground"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            cwd="/",
            env=_environment(home),
            start_new_session=True,
        )
    _wait(lambda: child.poll() is not None or probe(home), START_SECONDS)
    if status := probe(home):
        return status
    raise UserError(output.read_text().strip().removeprefix("Error: ") or f"the daemon did not start. See {home.log}.")


def _environment(home: Home) -> dict[str, str]:
    """Only what the daemon needs, so that no Claude or provider credential reaches it."""
    names = ("HOME", "PATH", "LANG", "TZ", "TMPDIR", "CLAUDE_CONFIG_DIR")
    kept = {name: value for name, value in os.environ.items() if name in names or name.startswith("LC_")}
    return kept | home.variables


def _wait(done: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
