"""Running a program so that nothing it started outlives it, however it ends."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

from routerd.runs.stopping import uninterrupted

GRACE_SECONDS = 2
MAX_LINE_BYTES = 16 << 20
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def supervise(
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    seconds: float,
    on_line: Callable[[bytes], None],
    text: str = "",
) -> int | None:
    """Run a program with `text` as its input. Returns its exit status, or None if it ran out of time."""
    options: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans come here, where they can be found, and not to init
        # A caller's own time-out may kill this process outright, and Claude would go on editing and spending.
        options["preexec_fn"] = lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    spared = psutil.Process().children()  # such as a daemon that this command started
    process = reader = None
    with tempfile.TemporaryFile() as given:
        given.write(text.encode(errors="replace"))
        given.seek(0)
        try:
            process = subprocess.Popen(command, cwd=folder, env=variables, stdin=given, **options)
            reader = threading.Thread(target=_read, args=(process.stdout, on_line), daemon=True)
            reader.start()
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with uninterrupted():
                _end(process, spared)
                if reader and reader.is_alive():
                    reader.join(GRACE_SECONDS)


def _read(stream: IO[bytes], on_line: Callable[[bytes], None]) -> None:
    with stream:
        while line := stream.readline(MAX_LINE_BYTES):
            with suppress(OSError):  # progress that cannot be shown must not stall the program
                on_line(line)


def _end(process: subprocess.Popen[bytes] | None, spared: list[psutil.Process]) -> None:
    """Claude Code gives each command a session of its own, so ending the group is not enough."""
    known: set[psutil.Process] = set()
    for sign in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        for child in set(psutil.Process().children()).difference(spared):
            with suppress(psutil.Error):
                known |= {child, *child.children(recursive=True)}
        if process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, sign)
        for each in known:
            with suppress(psutil.Error):
                each.send_signal(sign)
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(_is_alive, known)) and time.monotonic() < deadline:
            time.sleep(0.01)
    if process:
        process.poll()
    psutil.wait_procs(known, timeout=0)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
