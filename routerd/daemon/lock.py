"""The lock that makes a daemon its home's only one. The kernel names its holder, so no process id is ever stale."""

import fcntl
import os
import struct
import sys

from routerd.errors import UserError
from routerd.home import Home

# struct flock, and where it has the lock's type and the holder
_FLOCK, _TYPE, _PID = (struct.Struct("qqihh"), 3, 2) if sys.platform == "darwin" else (struct.Struct("hhqqi4x"), 0, 4)


def take(home: Home) -> None:
    """Hold it until this process ends. The file must not be opened here again, since closing it would release it."""
    descriptor = os.open(home.lock, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise UserError(f"a daemon is already running for {home.data}. Stop it first with `routerd stop`.") from None
    os.utime(descriptor)


def holder(home: Home) -> int | None:
    """The process id of the daemon that holds the lock, unless that is on another host or in another container."""
    question = _FLOCK.pack(*(fcntl.F_WRLCK if field == _TYPE else 0 for field in range(5)))
    try:
        with home.lock.open() as file:
            answer: tuple[int, ...] = _FLOCK.unpack(fcntl.fcntl(file, fcntl.F_GETLK, question))
    except FileNotFoundError:
        return None
    return answer[_PID] if answer[_TYPE] != fcntl.F_UNLCK and answer[_PID] > 0 else None
